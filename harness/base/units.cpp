#include "harness/base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <optional>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

constexpr auto longest_duration = 30 * 24h;

struct Unit {
  std::string_view name;
  double factor;
};

struct Quantity {
  double number;
  std::string unit;  ///< in lower case
};

std::optional<Quantity> split(std::string_view text) {
  double number = 0;
  const auto* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;
  std::string unit(std::find_if(rest, end, [](char c) { return c != ' '; }), end);
  for (auto& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return Quantity{number, unit};
}

std::optional<double> in_units(std::string_view text, std::initializer_list<Unit> units) {
  const auto quantity = split(text);
  for (const auto& unit : units) {
    if (quantity && quantity->unit == unit.name) return quantity->number * unit.factor;
  }
  return std::nullopt;
}

/// Reads a number, an optional k, M, G or T, and one of `names`.
std::optional<double> with_prefix(std::string_view text,
                                  std::initializer_list<std::string_view> names) {
  constexpr std::array<Unit, 5> prefixes{
      {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}, {"t", 1e12}}};
  for (const auto name : names) {
    for (const auto& prefix : prefixes) {
      const auto unit = std::string(prefix.name).append(name);
      if (unit.empty()) continue;
      if (const auto value = in_units(text, {{unit, prefix.factor}})) return value;
    }
  }
  return std::nullopt;
}

/// A b means bits only where the writer has minded the case of letters, as in Gb/s and kb/s.
bool may_mean_bytes(std::string_view text) {
  const auto quantity = split(text);
  if (!quantity || !(quantity->unit.ends_with("b/s") || quantity->unit.ends_with("bps")))
    return false;
  const auto unit = text.substr(text.size() - quantity->unit.size());
  const auto letter = unit[unit.size() - std::string_view("b/s").size()];
  return letter == 'B' || unit.starts_with('m') || unit.starts_with('g') || unit.starts_with('t');
}

std::optional<double> bits_per_second(std::string_view text) {
  if (may_mean_bytes(text)) {
    throw InputError(fmt::format("'{}' could mean bytes or bits; give bits, as in 400Gb/s", text));
  }
  return with_prefix(text, {"b/s", "bps", "bit/s", "bit", ""});
}

[[noreturn]] void refuse(std::string_view text, std::string_view expected) {
  throw InputError(fmt::format("'{}' is not {}", text, expected));
}

}  // namespace

double Rate::packets_per_second(BitRate line_rate, std::size_t frame_size) const {
  if (unit == Unit::packets) return value;
  return (unit == Unit::share ? value * line_rate.bps : value) / wire_bits(frame_size);
}

Duration parse_duration(std::string_view text) {
  if (text == "0") return 0s;
  const auto seconds = in_units(text, {{"ns", 1e-9},
                                       {"us", 1e-6},
                                       {"\u00b5s", 1e-6},
                                       {"\u03bcs", 1e-6},
                                       {"ms", 1e-3},
                                       {"s", 1},
                                       {"sec", 1},
                                       {"min", 60},
                                       {"h", 3600}});
  if (!seconds) refuse(text, "a duration such as 50ms; the units are ns, us, ms, s, min and h");
  if (*seconds > to_seconds(longest_duration)) refuse(text, "within the limit of 720h");
  return from_seconds(*seconds);
}

BitRate parse_bit_rate(std::string_view text) {
  const auto bps = bits_per_second(text);
  if (!bps || *bps < 1e3 || *bps > 1e14) refuse(text, "a bit rate such as 400Gb/s");
  return {*bps};
}

Rate parse_rate(std::string_view text) {
  Rate rate;
  if (text.ends_with('%')) {
    rate = {parse_share(text), Rate::Unit::share};
  } else if (const auto pps = with_prefix(text, {"pps", "fps"})) {
    rate = {*pps, Rate::Unit::packets};
  } else if (const auto bps = bits_per_second(text)) {
    rate = {*bps, Rate::Unit::bits};
  }
  if (rate.value <= 0) refuse(text, "a rate above zero such as 50%, 100Gb/s or 20kpps");
  return rate;
}

double parse_share(std::string_view text) {
  if (text == "0") return 0;
  const auto percent = in_units(text, {{"%", 1}});
  if (!percent || *percent > 100) refuse(text, "a share from 0% to 100%");
  return *percent / 100;
}

std::size_t parse_size(std::string_view text) {
  if (text.ends_with('b') && split(text)) {
    throw InputError(fmt::format(
        "'{}' could mean bytes or bits; give a size in bytes such as 1024 or 4KiB", text));
  }
  const auto bytes = in_units(
      text, {{"", 1}, {"b", 1}, {"bytes", 1}, {"kib", 1024}, {"mib", 1 << 20}, {"gib", 1 << 30}});
  if (!bytes || *bytes > 1e12 || *bytes != std::floor(*bytes)) {
    refuse(text, "a size in bytes such as 1024 or 4KiB");
  }
  return static_cast<std::size_t>(*bytes);
}

std::uint32_t parse_count(std::string_view text, std::uint32_t most, std::uint32_t least) {
  const auto count = in_units(text, {{"", 1}});
  if (!count || *count < least || *count > most || *count != std::floor(*count)) {
    refuse(text, fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<std::uint32_t>(*count);
}

bool parse_boolean(std::string_view text) {
  if (text != "true" && text != "false") throw InputError("expected true or false");
  return text == "true";
}

std::string format_quantity(double value, std::string_view unit) {
  constexpr std::array<Unit, 4> times{{{"", 1}, {"m", 1e-3}, {"\u00b5", 1e-6}, {"n", 1e-9}}};
  constexpr std::array<Unit, 4> rates{{{"T", 1e12}, {"G", 1e9}, {"M", 1e6}, {"k", 1e3}}};
  if (unit == "%") return fmt::format("{:.4g}%", value);
  if (unit.starts_with('G') || unit == "times") return fmt::format("{:.5g} {}", value, unit);
  if (unit == "B" && value >= 1 << 30) return fmt::format("{:.4g} GiB", value / (1 << 30));
  if (unit == "B" && value >= 1 << 20) return fmt::format("{:.4g} MiB", value / (1 << 20));
  if (unit == "B" && value >= 1024) return fmt::format("{:.4g} KiB", value / 1024);
  if (unit == "s" || unit == "b/s") {
    for (const auto& [prefix, factor] : unit == "s" ? times : rates) {
      if (value >= factor * 0.99995) {
        return fmt::format("{:.4g} {}{}", value / factor, prefix, unit);
      }
    }
  }
  const bool is_plural_noun =
      unit != "s" && unit.ends_with('s') && !unit.ends_with("/s") && !unit.ends_with("ss");
  if (value == 1 && is_plural_noun) unit.remove_suffix(1);
  if (unit != "s" && std::abs(value) < 100) return fmt::format("{:.3g} {}", value, unit);
  return fmt::format("{:.0f} {}", value, unit);
}

}  // namespace wireproof
