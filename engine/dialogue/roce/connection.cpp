#include <fmt/core.h>

#include "engine/dialogue/roce/dialogue.h"
#include "engine/streams/stream_setup.h"

namespace wireproof {
namespace {

constexpr Duration poll_period = 1ms;

}  // namespace

Connection::Connection(Dialogue& dialogue, const ConnectionOptions& options)
    : dialogue_(dialogue),
      shape_(options.shape),
      settings_(options.settings),
      path_(dialogue.path(options.ip)),
      own_qp_(0x100 + static_cast<std::uint32_t>(dialogue.context_.random() % 0xff0000)),
      mailbox_(dialogue.link_.mailbox(own_qp_)) {
  auto& random = dialogue.context_.random;
  settings_.send_psn = options.first_psn.value_or(Psn(random())).value();
  settings_.receive_psn = options.first_psn.value_or(Psn(random())).value();
  unanswered_ = psn(0);
  unheard_ = nic_psn(0);
  resend_invited_ = settings_.timeout != ConnectionOptions().settings.timeout;
  const auto& site = dialogue.site_;
  require_port(site.port, {&roce_streams, path_.ip.version(), false, pmtu()});
  handle_ = dialogue.owned_.create(site.host, shape_);
  settings_.hop_limit = site.host.connect(
      {handle_.number, own_qp_, path_.ip.destination.text(), path_.ip.source.text()}, settings_);
  ends_ = dialogue.witness_.checker().declare(
      {path_.ip.source, path_.ip.destination, handle_.number}, own_qp_, pmtu());
}

RocePacket Connection::addressed(RocePacket packet) const {
  packet.bth.destination_qp = handle_.number;
  return packet;
}

Moment Connection::send_frame(Buffer frame) {
  const auto view = decode_roce_frame(frame);
  if (view && view->headers.is_nak()) {
    const auto& nak = view->headers.aeth;
    resend_invited_ = resend_invited_ || nak.is_rnr() || nak.syndrome == psn_sequence_error;
  }
  const auto sent = dialogue_.link_.send(std::move(frame));
  last_frame_ = sent.frame;
  return sent;
}

/// A NIC may announce its credits at any time. One with adaptive retransmission may also resend
/// long before the timeout, which says nothing unless the case has asked for a resend.
bool Connection::is_aside(const Heard& heard) {
  if (heard.is_ack() && heard.psn() == psn(-1)) return true;
  if (!heard.kind().is_request()) return false;
  const bool again = heard.psn() - unheard_ < 0;
  if (!again) unheard_ = heard.psn() + 1;
  return again && dialogue_.site_.config.adaptive_retransmission && !resend_invited_;
}

std::optional<Heard> Connection::receive(Duration timeout) {
  const auto deadline = dialogue_.loop().now() + timeout;
  while (dialogue_.loop().run_until([&] { return !mailbox_.packets.empty(); }, deadline)) {
    auto heard = std::move(mailbox_.packets.front());
    mailbox_.packets.pop_front();
    if (is_aside(heard)) continue;
    last_frame_ = heard.moment.frame;
    return heard;
  }
  return std::nullopt;
}

std::optional<Heard> Connection::next_but_acks_before(Psn psn, Time deadline) {
  for (;;) {
    auto heard = receive(deadline - dialogue_.loop().now());
    if (!heard || !heard->is_ack() || heard->psn() - psn >= 0) return heard;
  }
}

Heard Connection::expect(const Expected& expected, Rule rule, Duration patience) {
  const auto timeout = dialogue_.settings_.reply_timeout + patience;
  const auto deadline = dialogue_.loop().now() + timeout;
  std::string passed_over;
  for (;;) {
    const auto heard = receive(deadline - dialogue_.loop().now());
    if (!heard) {
      require(rule, false, expected.text,
              passed_over.empty() ? "nothing within " + format_duration(timeout)
                                  : "only " + passed_over);
      continue;
    }
    const bool met = expected.matches(*heard);
    const auto is_before = [&](Psn psn) { return heard->psn() - psn < 0; };
    if (!met && heard->is_ack() &&
        (is_before(unanswered_) || is_before(expected.psn.value_or(unanswered_)))) {
      passed_over = describe(*heard);
      continue;
    }
    require(rule, met, expected.text, describe(*heard));
    const auto next = heard->is_nak() ? heard->psn() : heard->psn() + 1;
    if (heard->kind().is_response() && next - unanswered_ > 0) unanswered_ = next;
    return *heard;
  }
}

void Connection::expect_silence(Rule rule, std::optional<Duration> length) {
  const auto quiet = length.value_or(dialogue_.settings_.quiet_time);
  const auto heard = next_but_acks_before(unanswered_, dialogue_.loop().now() + quiet);
  const auto silence = "silence for " + format_duration(quiet);
  require(rule, !heard, silence, heard ? describe(*heard) : silence);
}

Work Connection::aimed(Work work) const {
  const auto target = RocePeer::handle_for(own_qp_);
  work.qp = handle_.number;
  work.remote_address += target.address;
  work.r_key = target.r_key;
  return work;
}

Time Connection::post(Work work) const {
  const auto asked = dialogue_.loop().now();
  dialogue_.site_.host.post({aimed(work)});
  return asked;
}

const std::deque<Completion>& Connection::completions() {
  for (const auto& done : dialogue_.site_.host.poll(handle_.number)) completions_.push_back(done);
  return completions_;
}

Completion Connection::expect_completion(Status status, Rule rule, Duration patience) {
  const auto timeout = dialogue_.settings_.reply_timeout + patience;
  const auto has_one = [&] { return !completions_.empty() || !completions().empty(); };
  const auto expected = fmt::format("a completion: {}", name(status));
  // It asks once more after the timeout, so that a slow host cannot use the time up.
  if (!dialogue_.loop().ask_until(has_one, timeout, poll_period) && !has_one()) {
    require(rule, false, expected, "none within " + format_duration(timeout));
  }
  const auto done = completions_.front();
  completions_.pop_front();
  require(rule, done.status == status, expected,
          fmt::format("a completion: {}", name(done.status)));
  return done;
}

Buffer Connection::memory(std::uint32_t offset, std::uint32_t size) const {
  return dialogue_.site_.host.read({handle_.number, offset, size});
}

Buffer Connection::first_memory(std::uint32_t offset, std::uint32_t size) const {
  const auto all = memory_pattern(shape_.seed, offset + size);
  return {all.begin() + offset, all.end()};
}

void Connection::add(Finding finding) {
  const auto& label = dialogue_.label_;
  if (!label.empty()) finding.expected = label + ": " + finding.expected;
  const auto frame = last_frame_ != 0 ? last_frame_ : dialogue_.witness_.last_frame();
  if (finding.verdict > Verdict::pass) finding.frames = {frame};
  dialogue_.witness_.add(std::move(finding), ends_);
}

void Connection::require(Rule rule, bool met, const std::string& expected,
                         const std::string& observed) {
  add({std::string(rule.requirement.id), met ? Verdict::pass : breach_of(rule.requirement),
       expected, observed});
  if (!met) throw Abandoned();
}

RocePeer::QueuePair& Connection::hand_to_peer(std::uint32_t seed) {
  auto& peer = dialogue_.link_.peer();
  auto mirrored = settings_;
  std::swap(mirrored.send_psn, mirrored.receive_psn);
  peer.create(own_qp_, {.memory = shape_.memory, .seed = seed});
  peer.connect(own_qp_, handle_.number, path_, mirrored);
  last_frame_ = 0;
  return *peer.find(own_qp_);
}

}  // namespace wireproof
