#include "engine/wire/portals/played_process.h"

namespace wireproof {
namespace {

/// The wire sends the process's packets while the call waits for this long.
constexpr Duration call_time = 100us;

}  // namespace

PtlLines PlayedProcess::perform(const PtlLines& calls) {
  for (const auto& call : calls) {
    if (call.verb == PtlVerb::open)
      process_.emplace(call, port_.ip.at(IpVersion::v4).address, port_.mtu);
    process_.value().call(call);
  }
  loop_.sleep(call_time);
  return process_.value().report();
}

void PlayedProcess::receive(const IpPacket& packet, Time now) {
  if (process_) process_->receive(packet, now);
}

std::optional<Buffer> PlayedProcess::next(Time now) {
  return process_ ? process_->next(now) : std::nullopt;
}

}  // namespace wireproof
