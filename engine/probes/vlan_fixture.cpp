#include "engine/probes/vlan_fixture.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/probe_flow.h"

namespace wireproof {
namespace {

/// With this bit set, a signature is never taken for a run of zeros.
constexpr std::uint32_t vlan_signature_bit = 0x80000000;
/// The probes are this far apart, since a switch may limit the rate at which it floods.
constexpr Duration vlan_probe_gap = 2ms;
/// Of a frame that goes round a loop, this many copies for each port are enough to show it.
constexpr std::size_t most_copies_per_port = 4;
/// A tag has this priority, which is not the default, so that one that is lost shows.
constexpr std::uint8_t tag_priority = 5;
/// The DSCP's class selector equals the priority, so that the switch may trust either.
constexpr std::uint8_t dscps_per_priority = 8;

std::vector<const PortConfig*> ports_at_switches(const Testbed& testbed) {
  std::vector<const PortConfig*> ports;
  for (const auto& port : testbed.ports) {
    if (port.cabled_to.empty() || testbed.device(port.cabled_to).is_switch())
      ports.push_back(&port);
  }
  return ports;
}

/// The switch bridges these packets, so their addresses only have to be valid. The destination is
/// from the benchmarking ranges of RFC 2544 and RFC 5180.
IpHeader probe_header(const VlanProbe& probe) {
  IpHeader header{.source = IpAddress::parse("198.19.255.1"),
                  .destination = IpAddress::parse("198.19.255.2")};
  if (!probe.from->ip.empty()) {
    const auto& [version, own] = *probe.from->ip.begin();
    header.source = own.address.address;
    if (version == IpVersion::v6) header.destination = IpAddress::parse("2001:2:0:ffff::2");
  }
  if (probe.tag) header.dscp = static_cast<std::uint8_t>(probe.tag->priority * dscps_per_priority);
  return header;
}

}  // namespace

std::size_t VlanProbe::copies_at(const std::string& port) const {
  return std::ranges::count(copies, port, &ReceivedFrame::port);
}

bool VlanProbe::is_delivered() const {
  return std::ranges::all_of(must_reach, [&](const auto& port) { return copies_at(port) != 0; });
}

std::string VlanProbe::text() const {
  const auto tagging = tag ? fmt::format("tag {}", tag->id) : "no tag";
  return fmt::format("{} from {} with {}", kind, from->name, tagging);
}

Frames VlanProbe::evidence(const ReceivedFrame* copy) const {
  Frames frames{{.interface = from->name,
                 .time = sent,
                 .bytes = frame,
                 .length = frame.size(),
                 .comment = "as it was sent"}};
  if (copy != nullptr) frames.push_back(cite(*copy));
  return frames;
}

VlanFixture::Settings VlanFixture::read_settings(SettingsTable& table) {
  return {.reply_timeout = table.time("reply-timeout", "1s", 1ms, 10s),
          .quiet_time = table.time("quiet-time", "100ms", 1ms, 10s),
          .filters_ingress = table.is("ingress-filtering", "enabled", "enabled", "disabled")};
}

CasePlan VlanFixture::plan(const Rig& rig, const Settings& /*given*/, const Needs& /*needs*/) {
  const auto& vlans = rig.testbed.vlans;
  const auto has_two_ports = [](const VlanConfig& vlan) {
    return vlan.tagged.size() + vlan.untagged.size() >= 2;
  };
  if (std::ranges::none_of(vlans, has_two_ports))
    throw Unsupported("the testbed declares no VLAN with two ports");
  CasePlan made{.traffic = "sends single frames, broadcasts among them, from every port",
                .link_watch = LinkWatch::around};
  for (const auto& device : rig.testbed.devices) {
    if (device.is_switch()) made.devices.push_back(device.name);
  }
  return made;
}

VlanFixture::VlanFixture(Attempt& attempt, const Settings& given, const Needs& /*needs*/)
    : findings(attempt.findings),
      settings(given),
      testbed(attempt.rig.testbed),
      ports(ports_at_switches(testbed)),
      attempt_(attempt) {
  for (const auto* port : ports)
    groups_.emplace_back(attempt, std::vector{port}, PortGroup::Role::own_hosts,
                         PortGroup::Reach::any_host);
  Buffer address{0x02, 0xff};  // It is a locally administered unicast address.
  append<4>(address, attempt.random());
  unknown_station_ = Mac::from(address);
  attempt.watch.patience = settings.reply_timeout;
  attended_ = attempt.loop.attend(*this);
}

std::vector<const PortConfig*> VlanFixture::members_of(const VlanConfig& vlan) const {
  auto members = ports;
  std::erase_if(members, [&](const PortConfig* port) { return !vlan.has(port->name); });
  return members;
}

VlanProbe VlanFixture::broadcast(const PortConfig& from, const VlanConfig& vlan) const {
  VlanProbe probe{.from = &from, .destination = broadcast_mac, .kind = "a broadcast"};
  if (!vlan.untagged.contains(from.name)) probe.tag = Vlan{vlan.id, tag_priority};
  for (const auto* member : members_of(vlan)) probe.must_reach.insert(member->name);
  probe.must_reach.erase(from.name);
  return probe;
}

void VlanFixture::warm_up() {
  std::vector<VlanProbe> broadcasts;
  for (const auto& vlan : testbed.vlans) {
    for (const auto* member : members_of(vlan)) broadcasts.push_back(broadcast(*member, vlan));
  }
  const auto all_arrive = [&] {
    return std::ranges::all_of(exchange(broadcasts), &VlanProbe::is_delivered);
  };
  attempt_.loop.ask_until(all_arrive, testbed.tester.link_timeout, 0s);
  if (receivers_.empty())
    throw Inconclusive("no broadcast reached any port: check the cabling and VLANs of the testbed");
}

void VlanFixture::send(VlanProbe& probe, std::uint32_t number) {
  TestPacket packet{
      .ip = probe_header(probe), .kind = TestPacket::Kind::udp, .payload_size = small_payload};
  if (probe.packet_size != 0) packet.payload_size += probe.packet_size - packet.encode({}).size();
  auto marker = signature_;
  append<4>(marker, number);
  const EthernetHeader header{probe.destination, mac_of(*probe.from), probe.tag};
  probe.frame = encode_ethernet(header, ether_type(packet.ip.version()), packet.encode(marker));
  probe.sent = attempt_.loop.now();

  auto& group = groups_.at(std::ranges::find(ports, probe.from) - ports.begin());
  const auto is_taken = [&] { return group.try_send(0, probe.frame); };
  if (!attempt_.loop.ask_until(is_taken, settings.reply_timeout, vlan_probe_gap))
    throw Inconclusive("the tester port " + probe.from->name + " took no frame");
  const BitRate line_rate = attempt_.rig.line_rate(*probe.from);
  attempt_.loop.sleep(vlan_probe_gap + from_seconds(wire_bits(probe.frame.size()) / line_rate.bps));
}

std::vector<VlanProbe> VlanFixture::exchange(std::vector<VlanProbe> probes) {
  probes_ = std::move(probes);
  signature_.clear();
  append<4>(signature_, attempt_.random() | vlan_signature_bit);
  for (std::uint32_t number = 0; number < probes_.size(); ++number) send(probes_[number], number);
  wait_for([&] { return std::ranges::all_of(probes_, &VlanProbe::is_delivered); },
           settings.reply_timeout);
  wait_for([] { return false; }, settings.quiet_time);
  return std::exchange(probes_, {});
}

/// Every port gets to hand over what arrived by the deadline, however late the tester reads it.
void VlanFixture::wait_for(const std::function<bool()>& condition, Duration timeout) const {
  const auto deadline = attempt_.loop.now() + timeout;
  for (const auto& group : groups_) {
    if (group.run_until(condition, deadline)) return;
  }
}

void VlanFixture::take(const PortConfig& port, const RxFrame& frame) {
  if (probes_.empty()) return;
  const auto marker = from_first(frame.bytes, signature_);
  if (marker.size() < signature_.size() + sizeof(std::uint32_t)) return;
  const auto number = load<std::uint32_t>(marker, signature_.size());
  if (number >= probes_.size()) return;
  auto& probe = probes_[number];
  if (probe.copies_at(port.name) >= most_copies_per_port) return;
  probe.copies.push_back({.port = port.name,
                          .time = frame.time,
                          .frame = {frame.bytes.begin(), frame.bytes.end()},
                          .size = frame.bytes.size()});
  receivers_.insert(port.name);
  senders_.insert(probe.from->name);
  ++attempt_.totals.frames;
}

Time VlanFixture::poll() {
  bool has_more = false;
  for (auto& group : groups_) {
    const auto keep = [&](std::size_t port, const RxFrame& frame) {
      take(group.config(port), frame);
    };
    if (group.read(keep)) has_more = true;
  }
  return has_more ? Time::min() : never;
}

}  // namespace wireproof
