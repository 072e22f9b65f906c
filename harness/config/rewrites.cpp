#include "harness/config/rewrites.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/config/node.h"
#include "harness/config/testbed.h"

namespace wireproof {
namespace {

struct RewritableField {
  std::string_view name;
  HeaderField field;
  std::uint32_t largest = 0;  ///< It is 0 for a field that is not written as a number.
};

/// A port's own keys say which VLAN id and destination MAC its frames must have.
constexpr std::array rewritable_fields{
    RewritableField{"dscp", HeaderField::dscp, 63}, RewritableField{"ecn", HeaderField::ecn},
    RewritableField{"hop-limit", HeaderField::hop_limit, 255},
    RewritableField{"vlan-priority", HeaderField::vlan_priority, 7},
    RewritableField{"source-mac", HeaderField::source_mac}};

std::optional<std::uint64_t> read_field_value(const Node* node, const RewritableField& field) {
  if (node == nullptr || node->text == "any") return std::nullopt;
  if (field.field == HeaderField::source_mac) return mac_number(node->as(Mac::parse));
  if (field.field == HeaderField::ecn) return static_cast<std::uint64_t>(node->as(parse_ecn));
  for (std::uint32_t value = 0; value <= field.largest; ++value) {
    if (node->text == std::to_string(value)) return value;
  }
  node->refuse(fmt::format("must be 0 to {}, or any", field.largest));
}

std::vector<std::string> read_port_names(const std::vector<Node>& items, const Testbed& testbed) {
  std::vector<std::string> names;
  for (const auto& item : items) {
    try {
      names.push_back(testbed.port(item.text).name);
    } catch (const Unsupported& missing) {
      item.refuse(missing.what());
    }
  }
  return names;
}

}  // namespace

Ecn parse_ecn(std::string_view text) {
  constexpr std::array<std::string_view, 4> in_order_of_value{"not-ect", "ect1", "ect0", "ce"};
  const auto* found = std::ranges::find(in_order_of_value, text);
  if (found == in_order_of_value.end()) throw InputError("must be not-ect, ect1, ect0, ce or any");
  return static_cast<Ecn>(found - in_order_of_value.begin());
}

bool Rewrite::applies_to(const std::string& sender, const std::string& receiver,
                         const HeaderValues& sent_values) const {
  const auto is_among = [](const std::string& port, const std::vector<std::string>& ports) {
    return ports.empty() || std::ranges::count(ports, port) != 0;
  };
  return is_among(sender, from) && is_among(receiver, to) && (!sent || *sent == sent_values[field]);
}

Rewrite read_rewrite(const Node& node, const Testbed& testbed) {
  // The schema allows no other names.
  const auto& field =
      *std::ranges::find(rewritable_fields, node["field"].text, &RewritableField::name);
  return {.field = field.field,
          .from = read_port_names(node.items("from"), testbed),
          .to = read_port_names(node.items("to"), testbed),
          .sent = read_field_value(node.find("sent"), field),
          .arrives = read_field_value(node.find("arrives"), field)};
}

}  // namespace wireproof
