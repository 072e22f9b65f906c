#include <fmt/format.h>

#include "harness/run/lab_checks.h"
#include "harness/wire/ip/udp.h"

namespace wireproof {
namespace {

/// Enough to stand out from the routing protocols in a counter.
constexpr std::uint64_t probes = 200;
/// No bridge forwards to this address (IEEE 802.1Q), so the probes stay on one cable.
constexpr Mac nearest_bridge{{0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e}};
constexpr auto experimental_type = static_cast<EtherType>(0x88b5);
constexpr std::uint16_t discard_port = 9;
constexpr Duration longest_wait = 5s;

Buffer signature(const std::string& purpose) {
  const auto text = "wireproof probe " + purpose + ".";
  return {text.begin(), text.end()};
}

class Prober {
 public:
  Prober(Rig& rig, const std::set<std::string>& silent) : rig_(rig) {
    for (const auto& [name, interfaces] : rig.counted_interfaces()) {
      if (!silent.contains(name)) interfaces_[name] = interfaces;
    }
  }

  Diagnosis check_cable(const PortConfig& port) {
    const auto subject = "port " + port.name;
    auto ends = find_far_ends(port);
    if (ends.empty()) {
      rig_.loop->sleep(1s);  // a link that has just come up may pass nothing yet
      ends = find_far_ends(port);
    }
    const auto declared = port.cabled_to + (port.interface.empty() ? "" : " " + port.interface);
    const bool can_see = interfaces_.contains(port.cabled_to) && !port.interface.empty();
    if (std::ranges::count(ends, declared) != 0) {
      return {Verdict::pass, subject, "its cable ends at " + declared};
    }
    if (!ends.empty() && port.cabled_to.empty()) {
      return {Verdict::pass, subject, "its cable ends at " + ends.front()};
    }
    if (!ends.empty()) {
      return {Verdict::error, subject,
              fmt::format("its cable ends at {}, not at {}", ends.front(), declared),
              "move the cable, or correct 'cabled-to' and 'interface' at " + port.where};
    }
    if (can_see) {
      return {Verdict::error, subject, "its probes were not counted on " + declared,
              "trace the cable, and correct 'cabled-to' and 'interface' at " + port.where};
    }
    return {Verdict::warn, subject, "no counter shows where its cable ends",
            "give it 'cabled-to' and 'interface', on a device that has link counters"};
  }

  /// Nothing if the two have no IP version in common.
  std::optional<Diagnosis> check_path(const PortConfig& from, const PortConfig& to) {
    for (const auto& [version, own] : from.ip) {
      if (!to.ip.contains(version)) continue;
      const IpHeader ip{own.address.address, to.ip.at(version).address.address};
      const auto subject = fmt::format("{} to {}", from.name, to.name);
      const auto mark = signature(subject);
      const auto frame = encode_ethernet(
          {rig_.next_hop(from, ip.destination), rig_.port(from).mac(), rig_.neighbour(from).vlan},
          ether_type(version), encode_udp_packet(ip, {discard_port, discard_port}, mark));
      std::set<std::string> reached;
      const auto arrives = [&] {
        rig_.port(from).queue(0).send(frame);
        listen(mark, 100ms, reached);
        return reached.contains(to.name);
      };
      if (rig_.loop->ask_until(arrives, longest_wait, 0s)) {
        return Diagnosis{Verdict::pass, subject, "a probe got through"};
      }
      return Diagnosis{Verdict::error, subject, "no probe got to " + ip.destination.text(),
                       "check the devices' routes and VLANs"};
    }
    return std::nullopt;
  }

 private:
  /// Adds the tester ports that hear a frame with `mark`.
  void listen(const Buffer& mark, Duration time, std::set<std::string>& ports) {
    const auto watch = [&](const PortConfig& port, const RxFrame& frame) {
      if (!from_first(frame.bytes, mark).empty()) ports.insert(port.name);
    };
    rig_.loop->run_for([&] { return rig_.serve(watch), false; }, time);
  }

  std::map<std::string, std::uint64_t> received_counts() {
    Duration age{};
    for (const auto& entry : interfaces_)
      age = std::max(age, rig_.testbed.device(entry.first).counter_age);
    rig_.loop->sleep(age * 3 / 2);
    std::map<std::string, std::uint64_t> counts;
    for (const auto& [name, interfaces] : interfaces_) {
      for (auto [interface, counters] : rig_.devices.at(name).link_counters(interfaces)) {
        counts[fmt::format("{} {}", name, interface)] =
            counters["rx-packets"] + counters["rx-drops"];
      }
    }
    return counts;
  }

  /// The interfaces that count the port's probes, and the tester ports that hear them.
  std::vector<std::string> find_far_ends(const PortConfig& port) {
    auto before = received_counts();
    const auto mark = signature(port.name);
    const auto frame =
        encode_ethernet({nearest_bridge, rig_.port(port).mac()}, experimental_type, mark);
    std::set<std::string> heard;
    for (std::uint64_t i = 0; i < probes; ++i) {
      rig_.port(port).queue(0).send(frame);
      listen(mark, 1ms, heard);
    }
    listen(mark, 100ms, heard);
    std::vector<std::string> ends;
    for (const auto& [end, count] : received_counts()) {
      if (count >= before[end] + probes * 9 / 10) ends.push_back(end);
    }
    for (const auto& name : heard) ends.push_back("the tester port " + name);
    return ends;
  }

  Rig& rig_;
  std::map<std::string, std::vector<std::string>> interfaces_;
};

/// The address that should answer at the far end: the gateway, or else a NIC.
std::optional<IpAddress> neighbour_of(const PortConfig& port, const Testbed& testbed) {
  for (const auto& [version, own] : port.ip) {
    if (own.gateway) return own.gateway;
    if (port.cabled_to.empty()) continue;
    const auto& nic = testbed.device(port.cabled_to).nic;
    if (nic && nic->ip.contains(version)) return nic->ip.at(version);
  }
  return std::nullopt;
}

/// Returns whether the port can be probed further.
bool check_port(Rig& rig, Prober& prober, const PortConfig& port, const Diagnose& report) {
  const auto subject = "port " + port.name;
  const char* fix = "check the cable, its speed and FEC mode, and that the far end is enabled";
  try {
    if (!rig.port(port).link_up()) throw Inconclusive("it has no link");
    report(prober.check_cable(port));
    fix = "correct the port's addresses and VLAN, or the device's";
    if (const auto address = neighbour_of(port, rig.testbed)) {
      const auto mac = rig.next_hop(port, *address);
      report({Verdict::pass, subject, fmt::format("{} is at {}", address->text(), mac.text())});
    }
    return true;
  } catch (const Inconclusive& error) {
    report({Verdict::error, subject, error.what(), fix});
  } catch (const TesterError& error) {
    report({Verdict::error, subject, error.what(), "check the interfaces' names"});
  }
  return false;
}

}  // namespace

void check_cabling(Rig& rig, const std::set<std::string>& silent, const Diagnose& report) {
  const auto all_up = [&] {
    return std::ranges::all_of(rig.ports, [](const auto& port) { return port.second->link_up(); });
  };
  rig.loop->ask_until(all_up, rig.testbed.tester.link_timeout, 10ms);
  Prober prober(rig, silent);
  std::vector<const PortConfig*> switched;
  for (const auto& port : rig.testbed.ports) {
    const bool faces_nic = !port.cabled_to.empty() && rig.testbed.device(port.cabled_to).nic;
    if (check_port(rig, prober, port, report) && !faces_nic) switched.push_back(&port);
  }
  // Round the ring, so that each port sends and receives.
  for (std::size_t i = 0; switched.size() > 1 && i < switched.size(); ++i) {
    const auto& to = *switched[(i + 1) % switched.size()];
    try {
      if (const auto path = prober.check_path(*switched[i], to)) report(*path);
    } catch (const Inconclusive& error) {
      report(
          {Verdict::error, "port " + switched[i]->name, error.what(), "check the devices' VLANs"});
    }
  }
}

}  // namespace wireproof
