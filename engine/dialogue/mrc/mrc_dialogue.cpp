#include "engine/dialogue/mrc/mrc_dialogue.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/dialogue/mrc/to_responder.h"

namespace wireproof {
namespace {

const MrcConfig& mrc_of(const NicSite& site) {
  if (!site.config.mrc) throw Unsupported("the NIC " + site.device.name + " has no 'mrc' entry");
  return *site.config.mrc;
}

/// The DSCPs that a packet may have; none if the testbed does not say.
std::vector<std::uint8_t> allowed_classes(const MrcHeaders& packet, const MrcConfig& config) {
  const auto data = config.dscp_of("data");
  const auto control = config.dscp_of("control");
  if (packet.is_data()) {
    const auto own = packet.retransmit && config.dscp.contains("retransmit")
                         ? config.dscp_of("retransmit")
                         : data;
    return own ? std::vector{*own} : std::vector<std::uint8_t>();
  }
  const bool is_disputed = packet.is(MrcOpcode::probe) || packet.op == EndpointOp::ev_probe;
  if (!control || (is_disputed && !packet.is(MrcOpcode::probe)) || (is_disputed && !data))
    return {};
  return is_disputed ? std::vector{*data, *control} : std::vector{*control};
}

}  // namespace

MrcDialogue::MrcDialogue(CaseContext& case_context, const MrcDialogueSettings& given,
                         const std::string& role, const std::vector<std::string>& listed)
    : context(case_context),
      loop(*context.rig.loop),
      settings(given),
      site(context.rig, role),
      config(mrc_of(site)),
      witness(context, {&site}, listed),
      link(context, site, witness, mrc_timeout(given.timeout) / 4) {
  if (config.fixed) settings.timeout = config.fixed->settings.timeout;
  for (const auto& [version, own] : site.port.ip) witness.mrc().exempt(own.address.address);
  link.peer.profile.readings = settings.readings;
  if (!config.port && settings.readings.other(Disputed::udp_port))
    link.peer.profile.port = other_mrc_port;
  link.watch = [this](const MrcHeard& packet) { watch(packet); };
}

std::vector<IpVersion> MrcDialogue::versions() const {
  const auto needs_ipv6 = [](const Entropy& one) {
    return one.flow_label != 0 || !one.segments.empty();
  };
  std::vector<IpVersion> usable;
  if (site.has(IpVersion::v4) && std::ranges::none_of(config.entropies, needs_ipv6))
    usable.push_back(IpVersion::v4);
  if (site.has(IpVersion::v6)) usable.push_back(IpVersion::v6);
  need(!usable.empty(), "that shares an IP version with its port, and IPv6 for its EV profile");
  return usable;
}

IpHeader MrcDialogue::route(std::optional<IpVersion> wanted) {
  const auto version = wanted.value_or(versions().front());
  need(site.has(version), "that has IPv6, as its port does");
  if (resolved_ != version) {
    attended_.reset();  // the rig reads the ports itself
    link.ports.resolve(site.address(version));
    attended_ = loop.attend(link);
    resolved_ = version;
  }
  return {site.port.ip.at(version).address.address, site.address(version)};
}

void MrcDialogue::watch(const MrcHeard& packet) {
  const auto note = [&](Watched& watched, bool kept) {
    ++watched.packets;
    if (!kept && !watched.breach) watched.breach = packet;
  };
  note(udp_port_, packet.port == link.peer.profile.port);
  const auto allowed = allowed_classes(packet, config);
  if (!allowed.empty()) note(classes_, std::ranges::count(allowed, packet.outer().dscp) != 0);
  if (allowed.size() == 2 && allowed[0] != allowed[1])
    infer(Disputed::probe_class, packet.outer().dscp == allowed[1]);
}

/// A hole makes it show the order of its ids, of its entropy's halves and of its bitmap.
bool MrcDialogue::answers_on(std::uint16_t port) {
  link.peer.profile.port = port;
  Replies replies;
  {
    ToResponder qp(*this, {.ip = versions().back()});
    for (int tries = 0; tries < 2 && replies.empty(); ++tries)
      replies = qp.exchange({qp.write(0), qp.write(2)});
  }
  owned_.destroy_all();
  if (!replies.empty()) link.control_p_key = replies.front().p_key;
  return !replies.empty();
}

void MrcDialogue::open() {
  context.result.notes.push_back(site.description());
  if (config.fixed && config.fixed->start.empty()) return;
  const auto first = link.peer.profile.port;
  if (!answers_on(first) &&
      (config.port || !answers_on(first == roce_port ? other_mrc_port : roce_port))) {
    throw Inconclusive(site.device.name +
                       " answers no MRC request: check the cabling, VLAN, addresses and UDP port");
  }
  for (const auto& [point, other] : witness.mrc().readings())
    link.peer.profile.readings[point] = other;
}

void MrcDialogue::part(const std::string& label, const std::function<void()>& script) {
  label_ = label;
  try {
    script();
  } catch (const Abandoned&) {
    // Its finding has been added.
  } catch (const Unsupported& error) {
    if (std::ranges::count(left_out_, error.what()) == 0) left_out_.emplace_back(error.what());
  }
  label_.clear();
  owned_.destroy_all();
}

void MrcDialogue::need(bool present, const std::string& what) const {
  if (!present) throw Unsupported("it needs a NIC " + what);
}

void MrcDialogue::conclude() {
  owned_.destroy_all();
  const auto add = [&](const Requirement& rule, const Watched& watched, const std::string& expected,
                       const auto& fault) {
    Finding finding{std::string(rule.id), Verdict::pass, expected,
                    fmt::format("so it was in {} packets", watched.packets)};
    if (watched.packets == 0)
      finding = {finding.requirement, Verdict::skip, expected, "the testbed does not declare it"};
    if (watched.breach)
      finding = {finding.requirement,
                 Verdict::fail,
                 expected,
                 describe(*watched.breach) + fault(*watched.breach),
                 {watched.breach->moment.frame}};
    witness.add(finding);
  };
  add(mrc::one_port, udp_port_, fmt::format("the UDP port {}", link.peer.profile.port),
      [](auto& packet) { return fmt::format(" went to the UDP port {}", packet.port); });
  add(mrc::classes, classes_, "the declared DSCPs",
      [](auto& packet) { return fmt::format(" has the DSCP {}", packet.outer().dscp); });
  auto shown = witness.mrc().readings();
  for (const auto& [point, other] : inferred_) shown[point] = other;
  auto& notes = context.result.notes;
  if (!shown.empty())
    notes.push_back("Of the disputed points, the NIC shows " + shown.text() + ".");
  auto assumed = settings.readings;
  std::erase_if(assumed, [&](const auto& entry) { return shown.contains(entry.first); });
  if (!assumed.empty()) notes.push_back("The settings give " + assumed.text() + ".");
  for (const auto& why : left_out_) notes.push_back("A part was left out: " + why + ".");
  witness.conclude();
}

void MrcDialogue::run(const std::function<void(MrcDialogue&)>& script) {
  open();
  try {
    part("", [&] { script(*this); });
  } catch (const Inconclusive& error) {
    context.result.conclude(Verdict::inconclusive, error.what());
  } catch (const std::runtime_error&) {
    conclude();
    throw;
  }
  if (findings_ == 0 && !left_out_.empty()) throw Unsupported(left_out_.front());
  conclude();
}

}  // namespace wireproof
