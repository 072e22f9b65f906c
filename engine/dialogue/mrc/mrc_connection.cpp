#include <fmt/core.h>

#include "engine/dialogue/mrc/mrc_dialogue.h"

namespace wireproof {
namespace {

/// An endpoint with no agent has the settings that it has. A case runs on it if it asks for no
/// others.
MrcSettings fixed_settings(const MrcOptions& options, const FixedEndpoint& fixed) {
  using S = MrcSettings;
  const S usual;
  const auto& wanted = options.settings;
  bool suits = !options.first_psn && !wanted.dynamic_mpr && !wanted.service_time;
  for (const auto field : {&S::pmtu, &S::timeout, &S::linear_retries, &S::exponential_retries,
                           &S::mpr, &S::peer_mpr, &S::immediates}) {
    suits = suits && (wanted.*field == usual.*field || wanted.*field == fixed.settings.*field);
  }
  if (!suits)
    throw Unsupported(
        "it needs a queue pair with settings of its own, and the endpoint has no agent");
  return fixed.settings;
}

MrcSettings seen_from_the_tester(const MrcSettings& nic) {
  return {.pmtu = nic.pmtu,
          .send_psn = nic.receive_psn,
          .receive_psn = nic.send_psn,
          .mpr = nic.dynamic_mpr ? nic.peer_mpr : 255,
          .immediates = 1024,
          .dynamic_mpr = nic.dynamic_mpr};
}

std::uint32_t own_number(MrcDialogue& t) {
  if (t.config.fixed) return t.config.fixed->peer_qp;
  // Only its low half is in SACKs, so that half must differ too.
  return static_cast<std::uint32_t>(0x10000 * (t.context.random() % 0xff) + 0x8000 +
                                    t.context.random() % 0x7f00);
}

}  // namespace

MrcConnection::MrcConnection(MrcDialogue& dialogue, const MrcOptions& options, bool nic_sends)
    : t(dialogue),
      settings(options.settings),
      shape(options.shape),
      own_qp(own_number(t)),
      box(t.link.mailboxes[own_qp]) {
  const auto ip = t.route(options.ip);
  settings.send_psn = options.first_psn.value_or(Psn(t.context.random())).value();
  settings.receive_psn = options.first_psn.value_or(Psn(t.context.random())).value();
  settings.ev_profile = t.config.ev_profile;
  settings.cc_profile = t.config.cc_profile;
  if (t.config.fixed) {
    settings = fixed_settings(options, *t.config.fixed);
    shape.memory = std::min(shape.memory, t.config.fixed->memory);
    t.witness.mrc().reconnect();
  }
  handle = t.owned_.create(t.site.host, shape);
  ends_ = {MrcChecker::end_of(ip.destination, handle.number),
           MrcChecker::end_of(ip.source, own_qp)};
  t.link.peer.create(own_qp, {.memory = shape.memory});
  t.link.peer.connect(own_qp, {ip, handle.number}, seen_from_the_tester(settings));
  t.link.peer.post({.verb = Verb::receive, .size = 0, .count = 1024, .qp = own_qp});
  t.site.host.connect_mrc({handle.number, own_qp, ip.destination.text(), ip.source.text()},
                          settings, nic_sends);
}

MrcConnection::~MrcConnection() {
  t.link.peer.destroy(own_qp);
  t.link.mailboxes.erase(own_qp);
}

MrcState& MrcConnection::own() const { return t.link.peer.find(own_qp)->state; }

void MrcConnection::post(Work work) const {
  work.qp = handle.number;
  work.remote_address += own().handle.address;
  work.r_key = own().handle.r_key;
  t.site.host.post({work});
}

Buffer MrcConnection::memory(std::uint32_t offset, std::uint32_t size) const {
  t.need(t.has_host(), "with an agent, to read its memory");
  return t.site.host.read({handle.number, offset, size});
}

const std::deque<Completion>& MrcConnection::completions() {
  for (const auto& done : t.site.host.poll(handle.number)) completions_.push_back(done);
  return completions_;
}

Completion MrcConnection::expect_completion(Status status, const Requirement& rule,
                                            Duration patience) {
  const auto timeout = t.settings.reply_timeout + patience;
  const auto has_one = [&] { return !completions_.empty() || !completions().empty(); };
  const auto expected = fmt::format("a completion: {}", name(status));
  // It asks once more after the timeout, so that a slow host cannot use the time up.
  if (!t.loop.ask_until(has_one, timeout, 1ms) && !has_one())
    require(rule, false, expected, "no completion within " + format_duration(timeout));
  const auto done = completions_.front();
  completions_.pop_front();
  require(rule, done.status == status, expected,
          fmt::format("a completion: {}", name(done.status)));
  return done;
}

void MrcConnection::add(const Requirement& rule, Verdict verdict, const std::string& expected,
                        const std::string& observed, const MrcHeard* packet) {
  Finding finding{std::string(rule.id), verdict,
                  t.label_.empty() ? expected : t.label_ + ": " + expected, observed};
  if (verdict > Verdict::pass)
    finding.frames = {packet != nullptr ? packet->moment.frame : t.witness.last_frame()};
  ++t.findings_;
  t.witness.add(std::move(finding), ends_);
}

void MrcConnection::require(const Requirement& rule, bool met, const std::string& expected,
                            const std::string& observed, const MrcHeard* packet) {
  add(rule, met ? Verdict::pass : breach_of(rule), expected, observed, packet);
  if (!met) throw Abandoned();
}

}  // namespace wireproof
