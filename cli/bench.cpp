#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/bench/measurements.h"
#include "cli/bench/transports.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/results_folder.h"

namespace wireproof {
namespace {

constexpr std::uint32_t most_flows = 65536;
constexpr std::size_t ethernet_mtu = 1500;

/// These are the places of the ports that `bench_rig` opens.
enum PortIndex { flooded_port, ring_port, memif_server, memif_client };

/// The plan is so fast that a packet is always due. Its addresses are those that RFC 2544 sets
/// aside.
StreamPlan flood_plan(const BenchArguments& arguments, const StreamProtocol& protocol) {
  const auto payload = parse_size(arguments.payload);
  if (payload < tag_size || payload > largest_pmtu)
    throw InputError(fmt::format("--payload must be {} to {} bytes", tag_size, largest_pmtu));
  return {.format = {.protocol = &protocol, .payload_size = payload},
          .link = {Mac{{2, 0, 0, 0, 0, 2}}, Mac{{2, 0, 0, 0, 0, 1}}},
          .ip = {IpAddress::parse("198.18.0.1"), IpAddress::parse("198.18.0.2")},
          .flows = arguments.flows,
          .packets_per_second = 1e10};
}

StreamPlan in_srv6(StreamPlan plan) {
  plan.ip = {IpAddress::parse("2001:2::1"), IpAddress::parse("2001:2::2")};
  plan.format.ip = IpVersion::v6;
  plan.format.outer_size = ip_header_size(IpVersion::v6);
  plan.tunnel = encapsulate(plan.ip.source, {IpAddress::parse("2001:2:0:1::")}, SrhForm::reduced,
                            encode_ip(plan.ip, {}));
  plan.tunnel->payload.clear();
  return plan;
}

/// Opens the port to flood, a ring that receives what it sends, and the two ends of a link in
/// memory.
Rig bench_rig(const BenchArguments& arguments, std::size_t packet_size) {
  Rig rig;
  rig.testbed.tester.link_timeout = 30s;
  const auto memif = fmt::format("bsize=8192,socket=wireproof-bench-{}", getpid());
  std::vector<std::string> devices{arguments.port, "net_ring_replay"};
  if (std::string_view("memif").starts_with(arguments.only.substr(0, 5)))
    devices.insert(devices.end(),
                   {"net_memif0,role=server," + memif, "net_memif1,role=client," + memif});
  for (const auto& device : devices) {
    const auto number = rig.testbed.ports.size();
    auto& port = rig.testbed.ports.emplace_back(
        PortConfig{{device.substr(0, device.find(',')), {}, "bench"}, device, BitRate{1e13}});
    if (number == flooded_port)
      port.mtu = static_cast<std::uint16_t>(std::max(ethernet_mtu, packet_size));
    port.next_hop_mac = Mac{{2, 0, 0, 0, 0, 2}};
    port.ip[IpVersion::v4] = {Prefix::parse(fmt::format("198.18.0.{}/24", number + 1))};
  }
  if (!transport_measurements(arguments.only).empty()) add_transport_rings(rig.testbed, 1);
  rig.loop = std::make_unique<RealLoop>(CpuPlan{.threads = 2});
  connect_ports(rig);
  for (const auto& port : rig.testbed.ports) rig.await_link(port);
  return rig;
}

/// DPDK's own thread tears one end of a memif down when the other closes, and must be done first.
void close_memif(Rig& rig) {
  if (rig.ports.erase("net_memif1") == 0) return;
  rig.loop->ask_until([&] { return !rig.ports.at("net_memif0")->link_up(); }, 5s, 10ms);
  rig.loop->sleep(200ms);
}

}  // namespace

int bench_command(const BenchArguments& arguments) {
  const auto time = parse_duration(arguments.duration);
  if (time < 1ms || time > 10min) throw InputError("--duration must be 1ms to 10min");
  const auto roce = flood_plan(arguments, roce_streams);
  const auto mrc = flood_plan(arguments, mrc_streams);
  const auto udp = flood_plan(arguments, udp_streams);
  auto many = roce;
  many.flows = most_flows;
  auto rig = bench_rig(arguments, in_srv6(mrc).format.outer_size + in_srv6(mrc).format.ip_size());
  const auto& ports = rig.testbed.ports;
  auto all = nlohmann::ordered_json::array();
  const auto measure = [&](const char* pattern, const StreamPlan& plan,
                           const std::function<double()>& rate_of) {
    const auto name = fmt::format(fmt::runtime(pattern), plan.format.payload_size);
    if (!name.starts_with(arguments.only)) return;
    const auto rate = rate_of();
    all.push_back({{"name", name}, {"value", rate}, {"unit", "packets/s"}});
    if (!arguments.json)
      say(fmt::format("{:<34} {:>8.3f} Mpps  {}\n", name, rate / 1e6,
                      format_quantity(rate * plan.bits_per_packet(), "b/s")));
  };
  for (const auto& entry : {std::pair{"generate.roce.{}", roce},
                            {"generate.mrc.{}", mrc},
                            {"generate.mrc-srv6.{}", in_srv6(mrc)},
                            {"generate.udp.{}", udp},
                            {"generate.roce.{}.65536-flows", many}}) {
    measure(entry.first, entry.second,
            [&] { return measure_generating(rig, ports[flooded_port], entry.second, time); });
  }
  measure("receive.roce.{}", roce, [&] {
    return measure_receiving(rig, ports[ring_port], roce, /*reads_payloads=*/false, time);
  });
  measure("receive.roce.{}.65536-flows", many, [&] {
    return measure_receiving(rig, ports[ring_port], many, /*reads_payloads=*/false, time);
  });
  measure("verify.roce.{}", roce, [&] {
    return measure_receiving(rig, ports[ring_port], roce, /*reads_payloads=*/true, time);
  });
  measure("verify.udp.{}", udp, [&] {
    return measure_receiving(rig, ports[ring_port], udp, /*reads_payloads=*/true, time);
  });
  measure("crc32.{}", roce, [&] { return measure_bare_crc(rig, ports[ring_port], roce, time); });
  auto full = mrc;
  full.format.payload_size = largest_pmtu;
  for (const auto& each : transport_measurements(arguments.only))
    measure(each.name.c_str(), full, [&] { return each.rate(rig, time); });
  measure("memif.stream.{}", full, [&] {
    return measure_stream_across(rig, ports[memif_server], ports[memif_client], full, time);
  });
  measure("memif.mrc-transport.{}", full,
          [&] { return measure_mrc_across(rig, ports[memif_server], ports[memif_client], time); });
  close_memif(rig);
  if (all.empty())
    throw InputError("--only: no measurement's name starts with '" + arguments.only + "'");
  if (arguments.json) say(all.dump(1) + "\n");
  return 0;
}

}  // namespace wireproof
