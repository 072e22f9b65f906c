#include "engine/dialogue/roce/dialogue.h"

#include <fmt/core.h>

#include "engine/streams/stream_setup.h"
#include "harness/base/nearest.h"

namespace wireproof {
namespace {

const Requirement& known_requirement(const std::string& id) {
  if (const auto* found = find_requirement(id)) return *found;
  std::vector<std::string> ids;
  for (const auto& rule : requirements()) ids.emplace_back(rule.id);
  throw InputError(fmt::format("no requirement is called '{}'{}", id, nearest_hint(id, ids)));
}

}  // namespace

Rule::Rule(const char* id) : requirement(known_requirement(id)) {}

Dialogue::Dialogue(CaseContext& context, const DialogueSettings& settings, const std::string& role,
                   const std::vector<std::string>& listed)
    : context_(context),
      settings_(settings),
      site_(context.rig, role),
      witness_(context, {&site_}, listed),
      link_(context, site_, witness_, 2 * transport_timeout(settings.timeout)) {
  for (const auto& [version, own] : site_.port.ip) witness_.checker().exempt(own.address.address);
}

RocePath Dialogue::path(std::optional<IpVersion> wanted) {
  const auto version = wanted.value_or(site_.has(IpVersion::v4) ? IpVersion::v4 : IpVersion::v6);
  const auto& address = site_.address(version);
  const auto& port = site_.port;
  require_port(port, {.ip = version});
  if (!next_hops_.contains(version)) {
    attended_.reset();  // the rig reads the port itself
    next_hops_[version] = context_.rig.next_hop(port, address);
    attended_ = loop().attend(link_);
  }
  RocePath made{{next_hops_[version], context_.rig.port(port).mac()},
                {port.ip.at(version).address.address, address},
                static_cast<std::uint16_t>(0xc000 | context_.random())};
  if (port.vlan) made.link.vlan = Vlan{*port.vlan};
  return made;
}

Connection& Dialogue::connect_to_responder(const ConnectionOptions& options) {
  return connections_.emplace_back(*this, options);
}

/// Silence means something only from a NIC that is known to hear the tester.
void Dialogue::open() {
  context_.result.notes.push_back(site_.description());
  auto& qp = connect_to_responder();
  for (int tries = 0; tries < 3; ++tries) {
    qp.send(WriteOnly{.psn = qp.psn(0)});
    qp.send(Read{.psn = qp.psn(1)});
    if (!qp.receive(settings_.reply_timeout)) continue;
    qp.receive(settings_.quiet_time);
    return owned_.destroy_all();
  }
  throw Inconclusive(site_.device.name +
                     " answers no RoCE request: check the cabling, VLAN and addresses");
}

void Dialogue::part(const std::string& label, const std::function<void()>& script) {
  label_ = label;
  try {
    script();
  } catch (const Abandoned&) {
    // Its finding has been added.
  }
  label_.clear();
  owned_.destroy_all();
}

void Dialogue::run(const std::function<void(Dialogue&)>& script) {
  open();
  try {
    part("", [&] { script(*this); });
  } catch (const Unsupported&) {
    if (connections_.size() > 1) witness_.conclude();
    throw;
  } catch (const Inconclusive& error) {
    context_.result.conclude(Verdict::inconclusive, error.what());
  } catch (const std::runtime_error&) {
    witness_.conclude();
    throw;
  }
  witness_.conclude();
}

void Dialogue::conclude() {
  owned_.destroy_all();
  witness_.conclude();
}

void Dialogue::need(bool present, const std::string& what) const {
  if (!present) throw Unsupported("it needs a NIC " + what);
}

void Dialogue::measure(const std::string& name, const Metric& figure) {
  context_.result.measure(name, figure);
}

}  // namespace wireproof
