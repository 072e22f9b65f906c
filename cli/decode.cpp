#include <fmt/format.h>

#include "checkers/capture/lookalikes.h"
#include "cli/check/check_settings.h"
#include "cli/commands.h"
#include "cli/results_folder.h"
#include "harness/ports/capture_file.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

std::string pause_text(const PauseView& view) {
  std::vector<std::string> parts;
  for (std::size_t priority = 0; priority < priorities && !view.link_wide; ++priority) {
    if (view.pause.names(priority))
      parts.push_back(
          fmt::format("priority {} for {} quanta", priority, view.pause.quanta[priority]));
  }
  if (view.link_wide) parts.push_back(fmt::format("the link for {} quanta", view.pause.quanta[0]));
  if (view.fault != nullptr) parts.emplace_back(view.fault);
  return fmt::format("{} {} of {}", view.source.text(),
                     view.link_wide ? "802.3x pause" : "PFC pause", fmt::join(parts, ", "));
}

/// Gives the segments in the order of travel. It returns "" for a packet that is not in SRv6.
std::string srv6_text(const NetworkPacket& packet) {
  const bool is_opened = !packet.srv6.empty();
  const auto outer = decode_srv6(is_opened ? packet.srv6 : packet.payload);
  if (!outer || (!is_opened && !outer->srh)) return "";
  auto text = fmt::format("SRv6 {}>{}", outer->ip.source.text(), outer->ip.destination.text());
  if (!outer->srh) return text;
  std::vector<std::string> segments;
  for (const auto& segment : outer->srh->segments)
    segments.insert(segments.begin(), segment.text());
  return fmt::format("{}, segments {}, {} left", text, fmt::join(segments, " "),
                     outer->srh->segments_left);
}

class Decoder {
 public:
  explicit Decoder(const CaptureFacts& facts)
      : mrc_port_(facts.mrc.port), ifa_protocol_(facts.ifa_protocol), others_(facts.places) {}

  void print(std::size_t number, const CapturedFrame& frame) {
    number_ = number;
    time_ = frame.time;
    if (!start_) start_ = frame.time;
    auto packet = open_link(frame.link, frame.bytes, frame.cut());
    if (!packet) return;
    print_packet(*packet, "");
    const auto samples = decode_sflow(*packet).value_or(SflowDatagram()).frames();
    for (const auto& [link, bytes, is_snapped] : samples) {
      if (auto sample = open_link(link, bytes, is_snapped ? unknown_cut : 0))
        print_packet(*sample, ", sampled by sFlow");
    }
  }

 private:
  /// Returns "" for a packet of none of the transports under test.
  std::string transport_text(const NetworkPacket& packet) {
    const auto outer = packet.with_srv6();
    if (const auto view = decode_mrc(outer.type, outer.payload, mrc_port_))
      return fmt::format("MRC {}, QP {:#x}{}", describe(*view), view->qp,
                         view->is_short || view->icrc_ok() ? "" : ", bad iCRC");
    if (const auto view = decode_roce(packet.type, packet.payload)) {
      return fmt::format("RoCE {}, QP {:#x}{}", describe(view->headers, view->payload_size),
                         view->headers.bth.destination_qp,
                         !view->icrc_known || view->icrc_ok() ? "" : ", bad iCRC");
    }
    std::string fields;
    const auto* transport = others_.add(number_, Time(time_), packet, &fields);
    if (transport == nullptr) return "";
    const auto* name = transport->streams != nullptr ? transport->streams->name : "portals";
    return fmt::format("{} {}", name, fields);
  }

  std::string packet_text(const NetworkPacket& packet) {
    if (const auto pause = decode_pause(packet.ethernet)) return pause_text(*pause);
    const auto type = packet.type == EtherType::roce_v1 ? EtherType::ipv6 : packet.type;
    const auto ip = decode_ip({.type = type, .payload = packet.payload});
    auto segments = srv6_text(packet);
    auto fields = ip && !is_stray_datagram(packet, *ip) ? transport_text(packet) : "";
    if (fields.empty() && is_cut_before_transport(packet)) return "cut before its transport header";
    if (fields.empty()) return segments;
    const auto tenant = tenants_.tenant_of(ip.value(), Tenants::network_of(packet));
    if (tenant != 0) fields += fmt::format(", tenant {}", tenant + 1);
    const auto& header = ip.value().header;
    return fmt::format("{}>{} {}{}", header.source.text(), header.destination.text(), fields,
                       segments.empty() ? "" : ", in " + segments);
  }

  /// Returns "" for a packet without IFA.
  std::string ifa_text(const NetworkPacket& packet) {
    const auto ifa = decode_ifa(packet, ifa_protocol_);
    if (!ifa) return "";
    const auto inside = packet_text({.type = packet.type, .payload = ifa->original});
    if (!inside.empty()) return inside + ", in " + ifa->text();
    const auto header = packet.ip().value().header;
    return fmt::format("{}>{} {}", header.source.text(), header.destination.text(), ifa->text());
  }

  void print_packet(NetworkPacket& packet, const char* remark) {
    open_tunnels(packet);
    auto text = packet_text(packet);
    if (text.empty()) text = ifa_text(packet);
    if (text.empty()) return;
    say(fmt::format("{} t={:.1f}ms {}{}\n", number_, 1e3 * to_seconds(time_ - start_.value()), text,
                    remark));
  }

  std::uint16_t mrc_port_;
  std::uint8_t ifa_protocol_;
  TransportCheckers others_;
  Tenants tenants_;
  std::size_t number_ = 0;
  Duration time_{};
  std::optional<Duration> start_;
};

}  // namespace

int decode_command(const CheckArguments& arguments) {
  Decoder decoder(read_check_settings(Settings::from_options(arguments.settings)));
  CaptureReader reader(arguments.files.front());
  while (const auto* frame = reader.next()) decoder.print(reader.frames(), *frame);
  return 0;
}

}  // namespace wireproof
