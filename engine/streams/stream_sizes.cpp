#include "engine/streams/stream_sizes.h"

#include <fmt/core.h>

#include <numeric>
#include <set>

namespace wireproof {
namespace {

using Payloads = std::vector<std::size_t>;

/// Steps of this share of a list, the golden ratio's, spread small and large sizes most evenly.
constexpr double golden_step = 0.382;
/// The queues of a port do not start a phase with the very same packet, so a sweep gets more time.
constexpr double sweep_margin = 1.1;

/// Orders the sizes so that the load is even over any short time.
Payloads interleaved(Payloads payloads) {
  std::ranges::sort(payloads);
  const auto count = payloads.size();
  auto step = static_cast<std::size_t>(std::ceil(golden_step * static_cast<double>(count)));
  while (std::gcd(step, count) != 1) ++step;
  Payloads order;
  for (std::size_t i = 0; i < count; ++i) order.push_back(payloads[i * step % count]);
  return order;
}

BoundStream with_payloads(BoundStream stream, const Payloads& payloads) {
  auto& plan = stream.plan;
  plan.format.payload_size = std::ranges::max(payloads);
  if (payloads.size() > 1) plan.sizes = SizeCycle(plan.format, interleaved(payloads));
  return stream;
}

/// Returns the payload that makes a frame of just this size, if the protocol has one.
std::optional<std::size_t> payload_for(const StreamFormat& format, std::size_t frame_size) {
  const auto sized = format.with_frame_size(frame_size);
  if (sized.frame_size() != frame_size) return std::nullopt;
  if (!format.has_bth()) {
    return sized.payload_size <= largest_payload ? std::optional(sized.payload_size) : std::nullopt;
  }
  if (sized.payload_size > largest_pmtu) return std::nullopt;
  // Four payloads make this frame, with pads of 0 to 3 bytes. The sizes take turns at those.
  constexpr std::size_t word = 4;
  const auto pad = sized.payload_size / word % word;
  return std::max(sized.payload_size - pad, tag_size);
}

const PortConfig& narrowest_port(const BoundStream& stream) {
  return stream.from->mtu <= stream.to->mtu ? *stream.from : *stream.to;
}

std::size_t frame_size_at_mtu(const BoundStream& stream) {
  const auto& format = stream.plan.format;
  return format.ip_offset() - format.outer_size + narrowest_port(stream).mtu + fcs_size;
}

/// Sorts frame sizes into those that a stream's protocol can make, and those left to plain UDP.
class SizeParts {
 public:
  explicit SizeParts(const BoundStream& stream) : own_(stream), plain_(stream) {
    plain_.plan.format.protocol = &udp_streams;
  }

  /// A size that has no room for the tag is left out.
  void add_exactly(std::size_t size) {
    if (const auto payload = payload_for(own_.plan.format, size)) {
      own_payloads_.push_back(*payload);
    } else if (const auto of_udp = payload_for(plain_.plan.format, size)) {
      plain_payloads_.push_back(*of_udp);
    }
  }
  void add_at_least(std::size_t size) {
    own_payloads_.push_back(own_.plan.format.with_frame_size(size).payload_size);
  }

  std::vector<BoundStream> streams() const {
    std::vector<BoundStream> parts;
    if (!own_payloads_.empty()) parts.push_back(with_payloads(own_, own_payloads_));
    if (!plain_payloads_.empty()) parts.push_back(with_payloads(plain_, plain_payloads_));
    return parts;
  }

 private:
  BoundStream own_;
  BoundStream plain_;
  Payloads own_payloads_;
  Payloads plain_payloads_;
};

std::vector<BoundStream> over_range(const BoundStream& stream, const SizeRange& range) {
  const auto most = range.most.value_or(frame_size_at_mtu(stream));
  if (most > frame_size_at_mtu(stream)) {
    const auto& port = narrowest_port(stream);
    throw Unsupported(fmt::format("the port {} has an MTU of {}, which is too small for {} bytes",
                                  port.name, port.mtu, most));
  }
  SizeParts parts(stream);
  for (auto size = range.least; size <= most; ++size) parts.add_exactly(size);
  return parts.streams();
}

std::vector<BoundStream> over_mix(const BoundStream& stream,
                                  const std::vector<std::size_t>& frame_sizes) {
  SizeParts parts(stream);
  for (const auto size : frame_sizes) {
    if (size == size_of_mtu) {
      parts.add_exactly(frame_size_at_mtu(stream));
    } else {
      parts.add_at_least(size);
    }
  }
  return parts.streams();
}

double cycle_length(const StreamPlan& plan) {
  return plan.sizes.varies() ? static_cast<double>(plan.sizes.payloads().size()) : 1;
}

}  // namespace

std::vector<BoundStream> with_its_sizes(const BoundStream& stream, const StreamSpec& spec) {
  if (!spec.size_range && spec.size_mix.empty()) return {stream};
  auto parts =
      spec.size_range ? over_range(stream, *spec.size_range) : over_mix(stream, spec.size_mix);
  if (parts.empty()) throw InputError(spec.where + ": no frame of these sizes has room for a tag");
  // The parts share the rate so that each goes through its sizes in the same time.
  double packets = 0;
  double bits = 0;
  for (const auto& part : parts) {
    packets += cycle_length(part.plan);
    bits += cycle_length(part.plan) * part.plan.bits_per_packet();
  }
  const auto cycles_per_second = spec.rate.unit == Rate::Unit::packets
                                     ? stream.plan.packets_per_second / packets
                                     : stream.plan.rate().bps / bits;
  for (auto& part : parts) {
    auto& plan = part.plan;
    plan.packets_per_second = cycles_per_second * cycle_length(plan);
    plan.share_of_limit *= cycle_length(plan) * plan.bits_per_packet() / bits;
  }
  return parts;
}

Duration time_to_cover(const std::vector<BoundStream>& streams) {
  double seconds = 0;
  for (const auto& stream : streams) {
    const auto& plan = stream.plan;
    if (!plan.sizes.varies() && plan.sharers == 1) continue;
    // A flow must also send two packets for its order to show, and one more may be cut off.
    const auto packets = std::max(cycle_length(plan) + plan.flows, 3.0 * plan.flows) + plan.burst;
    seconds = std::max(seconds, sweep_margin * packets / plan.packets_per_second);
  }
  return from_seconds(seconds);
}

std::string describe_sizes(const StreamPlan& plan) {
  if (!plan.sizes.varies()) return fmt::format("{}-byte frames", plan.format.frame_size());
  std::set<std::size_t> sizes;
  auto format = plan.format;
  for (const auto payload : plan.sizes.payloads()) {
    format.payload_size = payload;
    sizes.insert(format.frame_size());
  }
  return fmt::format("frames of {} sizes from {} to {} bytes", sizes.size(), *sizes.begin(),
                     *sizes.rbegin());
}

}  // namespace wireproof
