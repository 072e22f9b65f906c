#pragma once

#include <numeric>

#include "harness/base/test_property.h"
#include "harness/results/test_plan.h"
#include "harness/wire/neighbours/uet.h"
#include "harness/wire/neighbours/unified_bus.h"
#include "harness/wire/neighbours/veroce.h"
#include "harness/wire/roce/roce_packet.h"
#include "harness/wire/streams/stream_template.h"

namespace wireproof {

/// Inside a property: a stream of any protocol, or of a template whose fields may lie anywhere.
class AnyPlan {
 public:
  AnyPlan(std::uint32_t flows, std::size_t most_payload) {
    const std::array protocols{&roce_streams, &mrc_streams,    &udp_streams,
                               &uet_streams,  &veroce_streams, &ub_streams};
    const auto version = any_bool() ? IpVersion::v4 : IpVersion::v6;
    StreamFormat format{protocols[any_in(0, 5)], version, false, any_in(tag_size, most_payload)};
    if (any_in(0, 2) == 0) format = any_template(version, most_payload);
    format.tagged = any_bool();
    plan = test_plan(flows, format);
  }

  StreamPlan plan;

  bool is_template() const { return pattern_.has_value(); }
  /// Its sequence number is often just before one at which some field wraps.
  Tag any_tag(std::uint32_t flows) const {
    const auto sequence = any_bool() ? any_in(0UL, (1UL << 40) - 9) : (1UL << any_in(0, 39)) - 1;
    return {plan.id, static_cast<std::uint16_t>(any_in(0U, flows - 1)), any_in<std::uint16_t>(0, 2),
            sequence, plan.start + Duration(any_in(0L, 1L << 50))};
  }

 private:
  StreamFormat any_template(IpVersion version, std::size_t most_payload) {
    const auto ip = test_plan(1, {.ip = version}).ip;
    Buffer body(any_in(40UL, most_payload));
    std::iota(body.begin(), body.end(), 1);
    auto& pattern =
        pattern_.emplace(any_bool() ? encode_udp_packet(ip, {1, 4789}, body)
                                    : encode_roce_packet(ip, 1, {Opcode::send_only}, body));
    const auto header_bits = 8 * pattern.format().transport_size();
    for (int left = any_in(0, 5); left > 0; --left) {
      const auto bits = any_in(1UL, 64UL);
      const auto room = header_bits - bits;
      // Those near either end overlap each other, and those at the end meet the tag.
      const std::array places{any_in(0UL, room), any_in(0UL, 40UL), room - any_in(0UL, 9UL)};
      pattern.vary({places[any_in(0, 2)], bits, any_in(0UL, 1UL << 62), any_in(1UL, 1UL << 33),
                    any_bool() ? 0 : any_in(1UL, 999UL), any_bool()});
    }
    return pattern.format();
  }

  std::optional<StreamTemplate> pattern_;
};

}  // namespace wireproof
