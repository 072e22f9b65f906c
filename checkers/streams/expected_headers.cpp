#include "checkers/streams/expected_headers.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

/// This bit of a MAC address, read as a number, makes it a group address.
constexpr std::uint64_t group_bit = std::uint64_t{1} << 40;

constexpr auto not_ect_value = static_cast<std::uint64_t>(Ecn::not_ect);
constexpr auto ce_value = static_cast<std::uint64_t>(Ecn::ce);

}  // namespace

ExpectedHeaders::ExpectedHeaders(const StreamPlan& plan, const Mac& receiver, std::uint16_t vlan_id)
    : version_(plan.format.ip),
      is_routed_(plan.link.destination != receiver),
      is_tunnelled_(plan.tunnel.has_value()),
      sent_(header_values(plan.link, plan.ip)) {
  for (const auto field : header_fields) rules_[field].value = sent_[field];
  rules_[HeaderField::destination_mac].value = mac_number(receiver);
  rules_[HeaderField::vlan_id].value = vlan_id;
  // A priority travels in the VLAN tag, so it can survive only between two tagged ports.
  if (!plan.link.vlan || vlan_id == 0) rules_[HeaderField::vlan_priority].test = Test::any;
  if (!is_routed_) return;
  // A router sends from an address of its own, which need not be that of a virtual gateway.
  rules_[HeaderField::source_mac].test = Test::another_station;
  // RFC 1812 §5.3.1 and RFC 8200 §3: each router lowers the hop limit. In the pipe model, those
  // that a tunnel crosses leave the inner one alone.
  rules_[HeaderField::hop_limit].test = is_tunnelled_ ? Test::at_most : Test::below;
}

void ExpectedHeaders::declare(HeaderField field, std::optional<std::uint64_t> value) {
  rules_[field] = {value ? Test::equal : Test::any, value.value_or(0)};
}

bool ExpectedHeaders::Rule::allows(std::uint64_t arrived) const {
  switch (test) {
    case Test::equal:
      return arrived == value;
    case Test::below:
      return arrived != 0 && arrived < value;
    case Test::at_most:
      return arrived != 0 && arrived <= value;
    case Test::another_station:
      return arrived != 0 && arrived != value && (arrived & group_bit) == 0;
    case Test::any:
      break;
  }
  return true;
}

std::string ExpectedHeaders::text(HeaderField field) const {
  const auto& rule = rules_[field];
  if (rule.test == Test::another_station) return "a router's own address";
  if (rule.test == Test::below) return fmt::format("less than {} on a routed path", rule.value);
  if (rule.test == Test::at_most) return fmt::format("at most {}", rule.value);
  return field_text(field, rule.value, version_);
}

HeaderValues ExpectedHeaders::values_of(const EthernetHeader& link, const IpHeader& outer,
                                        const IpHeader& inner) const {
  if (is_tunnelled_) return header_values(link, outer);
  // A tunnel that the fabric has added has a class of the fabric's choosing.
  auto values = header_values(link, inner);
  values[HeaderField::hop_limit] = std::min(inner.hop_limit, outer.hop_limit);
  return values;
}

HeaderChanges ExpectedHeaders::compare(const HeaderValues& arrived) const {
  HeaderChanges changes;
  for (const auto field : header_fields) {
    const auto& rule = rules_[field];
    if (rule.allows(arrived[field])) continue;
    // RFC 3168 §5: a router may change ECT(0) or ECT(1) to CE, and may not mark a Not-ECT packet.
    const bool is_mark =
        field == HeaderField::ecn && arrived[field] == ce_value && rule.value != not_ect_value;
    // A frame that has lost its tag is reported for that, and not also for the priority in it.
    const bool lacks_tag =
        field == HeaderField::vlan_priority && arrived[HeaderField::vlan_id] == 0;
    if (is_mark) {
      changes.add_congestion_mark();
    } else if (!lacks_tag) {
      changes.add(field);
    }
  }
  return changes;
}

}  // namespace wireproof
