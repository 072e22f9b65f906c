#include "harness/config/mrc_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <numeric>

#include "harness/base/units.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

/// Decimal, or hexadecimal after 0x.
std::uint64_t wide_number(const Node& node, std::uint64_t most = UINT32_MAX) {
  const bool is_hex = node.text.starts_with("0x");
  const auto digits = std::string_view(node.text).substr(is_hex ? 2 : 0);
  std::uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, is_hex ? 16 : 10);
  if (error != std::errc{} || end != digits.data() + digits.size() || value > most) {
    node.refuse(fmt::format("'{}' is not a number up to {:#x}", node.text, most));
  }
  return value;
}

std::uint32_t word(const Node& node, std::uint32_t most = UINT32_MAX) {
  return static_cast<std::uint32_t>(wide_number(node, most));
}

EntropyField read_field(const Node& node) {
  EntropyField field{node["width"].number(), word(node["initial"]), word(node["mask"]),
                     word(node["least"])};
  const auto* most = node.find("most");
  field.most = most != nullptr
                   ? word(*most)
                   : static_cast<std::uint32_t>((1ULL << std::popcount(field.mask)) - 1);
  try {
    require_valid(field);
  } catch (const InputError& error) {
    node.refuse(error.what());
  }
  return field;
}

void apply_expansion(Entropy& entropy, Buffer bytes, bool structured) {
  if (structured) {
    entropy.flow_label = load<std::uint16_t>(bytes, 0);
    entropy.source_port = load<std::uint16_t>(bytes, 2);
    return;
  }
  bytes.resize((bytes.size() + 15) / 16 * 16);
  for (std::size_t at = 0; at < bytes.size(); at += 16)
    entropy.segments.emplace_back(Bytes(bytes).subspan(at, 16));
}

std::vector<Entropy> read_entropies(const Node& node) {
  const auto& mode = node["mode"].text;
  std::vector<EntropyField> fields;
  for (const auto& field : node.items("fields")) fields.push_back(read_field(field));
  const auto width = std::accumulate(fields.begin(), fields.end(), 0U,
                                     [](unsigned sum, auto& field) { return sum + field.width; });
  if (mode == "ecmp"         ? width != 0
      : mode == "structured" ? width != 32
                             : width == 0 || width > 256) {
    node.refuse("the fields must have no bits for ecmp, 32 for structured, and up to 256 for srv6");
  }
  std::vector<Entropy> entropies(node["count"].number());
  const auto first_port = node["first-port"].number();
  if (first_port + entropies.size() > 65536) node["count"].refuse("runs past the last port");
  const auto compact = node.as([&](auto&&) { return compact_entropies(fields, entropies.size()); });
  if (!fields.empty() && compact.size() < entropies.size())
    node["count"].refuse(fmt::format("the fields give only {} values", compact.size()));
  for (std::size_t i = 0; i < entropies.size(); ++i) {
    entropies[i].source_port = static_cast<std::uint16_t>(first_port + i);
    entropies[i].form = node["srh"].text == "full" ? SrhForm::full : SrhForm::reduced;
    if (!fields.empty())
      apply_expansion(entropies[i], expand_entropy(fields, compact[i]), mode == "structured");
  }
  for (const auto& denied : node.items("denied")) {
    if (denied.number() >= entropies.size())
      denied.refuse("is not among the entropy values, which count from 0");
    entropies[denied.number()].denied = true;
  }
  if (std::ranges::all_of(entropies, &Entropy::denied))
    node.refuse("every entropy value is denied");
  return entropies;
}

FixedEndpoint read_fixed(const Node& node) {
  constexpr std::uint32_t bits24 = 0xffffff;
  const auto psn = word(node["psn"], bits24);
  FixedEndpoint fixed{
      node.texts("start"),
      node.texts("send"),
      node["start-time"].as(parse_duration),
      {word(node["qp"], bits24), wide_number(node["address"], UINT64_MAX), word(node["r-key"])},
      word(node["peer-qp"], bits24),
      static_cast<std::uint32_t>(std::min<std::size_t>(node["memory"].as(parse_size), 1 << 30)),
      {.pmtu = node["pmtu"].number(),
       .send_psn = psn,
       .receive_psn = psn,
       .timeout = node["timeout"].number(),
       .linear_retries = node["linear-retries"].number(),
       .exponential_retries = node["exponential-retries"].number(),
       .mpr = node["mpr"].number(),
       .peer_mpr = node["mpr"].number(),
       .immediates = node["immediates"].number(),
       .peer_immediates = node["immediates"].number()}};
  if (!is_pmtu(fixed.settings.pmtu)) node["pmtu"].refuse("a PMTU is 256, 512, 1024, 2048 or 4096");
  if (fixed.start.empty() && fixed.send.empty()) node.refuse("give 'start', 'send' or both");
  return fixed;
}

}  // namespace

MrcConfig read_mrc(const Node& node) {
  const auto size = [](std::string_view text) {
    return static_cast<std::uint32_t>(std::min<std::size_t>(parse_size(text), 1 << 30));
  };
  MrcConfig config{.sid = node.maybe("sid", IpAddress::parse),
                   .sack_threshold = node.maybe("sack-threshold", size),
                   .max_window = node.maybe("max-window", size),
                   .ev_profile = wide_number(node["ev-profile"], UINT64_MAX),
                   .cc_profile = wide_number(node["cc-profile"], UINT64_MAX)};
  if (config.sid && config.sid->version() != IpVersion::v6)
    node["sid"].refuse("a SID is an IPv6 address");
  if (const auto* port = node.find("udp-port")) config.port = port->number<std::uint16_t>();
  for (const auto& dscp : node.items("dscp")) config.dscp[dscp.key] = dscp.number<std::uint8_t>();
  for (const auto& name : node.texts("capabilities")) config.capabilities.insert(name);
  if (const auto* entropy = node.find("entropy")) config.entropies = read_entropies(*entropy);
  if (const auto* fixed = node.find("fixed")) config.fixed = read_fixed(*fixed);
  return config;
}

}  // namespace wireproof
