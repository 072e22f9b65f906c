#include <fmt/core.h>

#include "checkers/transports.h"
#include "cli/check/check_settings.h"
#include "cli/commands.h"
#include "cli/results_folder.h"
#include "harness/ports/capture_file.h"

namespace wireproof {
namespace {

/// Empty for a packet of none of the protocols under test.
std::string fields_of(const NetworkPacket& packet, const CaptureFacts& facts) {
  if (const auto view = decode_mrc(packet.type, packet.payload, facts.mrc.port))
    return "MRC " + describe(*view);
  const auto view = decode_roce(packet.type, packet.payload);
  return view ? "RoCE " + describe(view->headers, view->payload_size) : "";
}

}  // namespace

int decode_command(const CheckArguments& arguments) {
  const auto facts = read_capture_settings(Settings::from_options(arguments.settings));
  CaptureReader reader(arguments.files.front());
  TransportCheckers checkers(facts.places);
  std::optional<Duration> start;
  for (std::size_t number = 1; const auto frame = reader.next(); ++number) {
    if (!start) start = frame->time;
    const auto packet = unwrap_link(reader.link_type(), frame->bytes);
    const auto ip =
        packet ? decode_ip({.type = packet->type, .payload = packet->payload}) : std::nullopt;
    if (!ip) continue;
    auto text = fields_of(*packet, facts);
    const auto* transport = text.empty() ? checkers.add(number, Time(frame->time), *packet,
                                                        frame->bytes.size() < frame->length, &text)
                                         : nullptr;
    if (transport != nullptr)
      text = fmt::format(
          "{} {}", transport->streams != nullptr ? transport->streams->name : "portals", text);
    if (text.empty()) continue;
    say(fmt::format("{} t={:.1f}ms {}>{} {}\n", number, 1e3 * to_seconds(frame->time - *start),
                    ip->header.source.text(), ip->header.destination.text(), text));
  }
  return 0;
}

}  // namespace wireproof
