#include "engine/dialogue/nic_site.h"

#include <fmt/format.h>

#include "harness/base/signals.h"
#include "harness/wire/roce/aeth.h"

namespace wireproof {
namespace {

const NicConfig& config_of(const DeviceConfig& device) {
  if (!device.nic) throw Unsupported("the device " + device.name + " has no 'rdma' entry");
  return *device.nic;
}

const PortConfig& port_of(const DeviceConfig& device, const Testbed& testbed) {
  const auto port = std::ranges::find(testbed.ports, device.name, &PortConfig::cabled_to);
  if (port == testbed.ports.end())
    throw Unsupported("no tester port is 'cabled-to' " + device.name);
  return *port;
}

std::vector<std::string> lacks_in(const NicScope& scope) {
  std::vector<std::string> lacks;
  if (!scope.is_requester) lacks.emplace_back("requester");
  if (!scope.is_responder) lacks.emplace_back("responder");
  for (std::size_t index = 0; index < static_cast<std::size_t>(Verb::receive); ++index) {
    if (!scope.has(static_cast<Verb>(index))) lacks.emplace_back(verb_names.at(index));
  }
  if (!scope.reports_completions) lacks.emplace_back("completions");
  if (!scope.has_memory) lacks.emplace_back("memory");
  return lacks;
}

}  // namespace

NicSite::NicSite(const Rig& rig, const std::string& role)
    : device(rig.testbed.device(role)),
      config(config_of(device)),
      port(port_of(device, rig.testbed)),
      host(*rig.nics.at(device.name)) {
  for (const auto& each : rig.testbed.ports) {
    if (each.cabled_to == device.name && (config.mrc || &each == &port)) ports.push_back(&each);
  }
}

const IpAddress& NicSite::address(IpVersion version) const {
  if (config.ip.contains(version)) return config.ip.at(version);
  throw Unsupported(
      fmt::format("the NIC {} has no IPv{} address", device.name, static_cast<unsigned>(version)));
}

const NicTraits& NicSite::traits() const {
  if (!traits_) traits_ = traits_of(config, host.survey());
  return *traits_;
}

Duration NicSite::timeout_for(std::uint32_t exponent) const {
  return config.scope.fixed_timeout.value_or(transport_timeout(timeout(exponent)));
}

bool NicSite::has(Verb verb) const {
  return config.scope.has(verb) && (!is_atomic(verb) || host.info().atomics);
}

std::uint32_t NicSite::pmtu_for(std::uint32_t wanted) const {
  const auto& pmtus = config.scope.pmtus;
  if (pmtus.empty()) return wanted;
  const auto at_least = pmtus.lower_bound(wanted);
  return at_least != pmtus.end() ? *at_least : *pmtus.rbegin();
}

bool NicSite::has_made_up(const std::string& part) const {
  return std::ranges::count(host.info().made_up, part) != 0;
}

void NicSite::need(Side side) const {
  if (side == Side::requester && !config.scope.is_requester)
    throw Unsupported("it needs a requester, and " + device.name + " is only a responder");
  if (side == Side::responder && !config.scope.is_responder)
    throw Unsupported("it needs a responder, and " + device.name + " is only a requester");
}

void NicSite::need(Verb verb) const {
  if (verb == Verb::receive || config.scope.has(verb)) return;
  throw Unsupported(fmt::format("it needs the verb {}, which {} lacks",
                                verb_names.at(static_cast<std::size_t>(verb)), device.name));
}

void NicSite::need_pmtu(std::uint32_t pmtu) const {
  if (config.scope.has_pmtu(pmtu)) return;
  throw Unsupported(fmt::format("it needs a PMTU of {}, which {} lacks", pmtu, device.name));
}

void NicSite::need_queue_pairs(std::size_t count) const {
  if (count <= config.scope.queue_pairs) return;
  throw Unsupported(fmt::format("it needs at least {} queue pairs, and {} has {}", count,
                                device.name, config.scope.queue_pairs));
}

void NicSite::need_completions() const {
  if (!config.scope.reports_completions)
    throw Unsupported("it needs completions, and " + device.name + " reports none");
}

void NicSite::need_memory() const {
  if (!config.scope.has_memory)
    throw Unsupported("it needs the NIC's memory, and " + device.name + " has none");
}

void NicSite::require_declared() const {
  if (!config.atomics || host.info().atomics) return;
  throw MissingCapability(device.name, "atomics", "its host reports none");
}

std::string NicSite::description() const {
  const auto found = host.info();
  const auto part = traits().part.empty() ? "" : " (" + traits().part + ")";
  auto text = fmt::format("{} is {}{} with firmware {}, on {}.", device.name, found.device, part,
                          found.firmware, found.host);
  if (!traits().accounts.empty()) text += " Its traits are: " + traits().text() + ".";
  if (const auto lacks = lacks_in(config.scope); !lacks.empty())
    text += fmt::format(" It has no {}, so steps that need those are left out.",
                        fmt::join(lacks, ", "));
  return text;
}

QpHandle OwnedQueuePairs::create(Nic& host, const QpShape& shape) {
  const auto handle = host.create(shape);
  pairs_.emplace_back(&host, handle.number);
  return handle;
}

void OwnedQueuePairs::destroy_all() {
  while (!pairs_.empty()) {
    const auto [host, number] = pairs_.back();
    pairs_.pop_back();
    host->destroy(number);
  }
}

OwnedQueuePairs::~OwnedQueuePairs() {
  bool interrupted = false;
  while (!pairs_.empty()) {
    try {
      destroy_all();
    } catch (const Interrupted&) {
      interrupted = true;
    } catch (const std::exception&) {
      // The agent frees them when it ends, or is greeted again.
    }
  }
  if (interrupted) interrupt_again();
}

}  // namespace wireproof
