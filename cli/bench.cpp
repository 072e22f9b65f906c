#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "checkers/transports.h"
#include "cli/bench/measurements.h"
#include "cli/bench/transports.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/results_folder.h"
#include "harness/wire/roce/roce_packet.h"
#include "harness/wire/streams/stream_template.h"

namespace wireproof {
namespace {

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

/// Makes a template as a user would: a RoCE SEND whose queue pair and PSN vary.
std::unique_ptr<StreamTemplate> send_template(const StreamPlan& plan) {
  const auto size = plan.format.payload_size;
  const Buffer payload(size + pad_for(size), 0xa5);
  auto made = std::make_unique<StreamTemplate>(
      encode_roce_packet(plan.ip, roce_port, {.opcode = Opcode::send_only}, payload));
  for (const auto& field : roce_streams.fields) made->vary(field);
  return made;
}

/// Returns a plan for each kind of stream, with its part of a measurement's name.
std::vector<std::pair<std::string, StreamPlan>> stream_kinds(const BenchArguments& arguments,
                                                             const StreamTemplate& pattern) {
  std::vector<std::pair<std::string, StreamPlan>> kinds;
  for (const auto* protocol : stream_protocols())
    kinds.emplace_back(protocol->name, flood_plan(arguments, *protocol));
  kinds.emplace_back("mrc-srv6", in_srv6(flood_plan(arguments, mrc_streams)));
  kinds.emplace_back("template", flood_plan(arguments, roce_streams)).second.format =
      pattern.format();
  return kinds;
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
    if (number <= ring_port) port.queues = arguments.cores;
    port.next_hop_mac = Mac{{2, 0, 0, 0, 0, 2}};
    port.ip[IpVersion::v4] = {Prefix::parse(fmt::format("198.18.0.{}/24", number + 1))};
  }
  if (!transport_measurements(arguments.only).empty())
    add_transport_rings(rig.testbed, arguments.cores);
  if (const auto cpus = allowed_cpus().size(); arguments.cores > cpus)
    throw InputError(fmt::format("--cores: this process may use only {}", cpus));
  rig.loop =
      std::make_unique<RealLoop>(CpuPlan{.threads = std::max<std::size_t>(arguments.cores, 2)});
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
  const auto user_template = send_template(roce);
  const auto kinds = stream_kinds(arguments, *user_template);
  auto rig = bench_rig(arguments, in_srv6(mrc).format.outer_size + in_srv6(mrc).format.ip_size());
  const auto& ports = rig.testbed.ports;
  auto all = nlohmann::ordered_json::array();
  const auto measure = [&](const std::string& pattern, const StreamPlan& plan,
                           const std::function<double()>& rate_of) {
    const auto is_template = plan.format.protocol == user_template->format().protocol;
    const auto name =
        fmt::format(fmt::runtime(pattern), (is_template ? roce : plan).format.payload_size);
    if (!name.starts_with(arguments.only)) return;
    const auto rate = rate_of();
    all.push_back({{"name", name}, {"value", rate}, {"unit", "packets/s"}});
    if (!arguments.json)
      say(fmt::format("{:<34} {:>8.3f} Mpps  {}\n", name, rate / 1e6,
                      format_quantity(rate * plan.bits_per_packet(), "b/s")));
  };
  for (const auto& kind : kinds) {
    measure("generate." + kind.first + ".{}", kind.second,
            [&] { return measure_generating(rig, ports[flooded_port], kind.second, time); });
  }
  for (const bool verifies : {false, true}) {
    for (const auto& kind : kinds) {
      measure((verifies ? "verify." : "receive.") + kind.first + ".{}", kind.second, [&] {
        return measure_receiving(rig, ports[ring_port], kind.second, verifies, time);
      });
    }
  }
  measure("memcmp.{}", roce, [&] {
    return measure_bare_memcmp(*rig.loop, roce.format.payload_size, arguments.cores, time);
  });
  measure("crc-copy.{}", roce, [&] {
    return measure_bare_crc_and_copy(*rig.loop, roce.format.payload_size, arguments.cores, time);
  });
  auto full = mrc;
  full.format.payload_size = largest_pmtu;
  for (const auto& each : transport_measurements(arguments.only))
    measure(each.name, full, [&] { return each.rate(rig, time); });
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
