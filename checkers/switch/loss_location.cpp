#include "checkers/switch/loss_location.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace wireproof {
namespace {

/// Neighbour discovery and routing protocols move the packet counters by about this much.
constexpr double background_packets = 20;
/// A place is named if it accounts for at least this share of the missing packets.
constexpr double least_share = 0.1;
/// A shortfall above this share of them is traffic that left by an undeclared interface.
constexpr double greatest_share = 1.2;
constexpr std::size_t most_places_named = 3;

using Interfaces = std::vector<const CountedInterface*>;

struct LossPlace {
  double packets = 0;
  std::string text;
};

/// Returns NaN if the device lacks the counter, so that no comparison with it holds.
double rise_of(const CountedInterface& interface, const char* counter) {
  const auto rise = interface.record.rise(counter);
  return rise ? static_cast<double>(*rise) : NAN;
}

LossPlace inside_device(const std::string& device, const Interfaces& interfaces) {
  double received = 0;
  double sent = 0;
  for (const auto* interface : interfaces) {
    received += rise_of(*interface, "rx-packets");
    sent += rise_of(*interface, "tx-packets");
  }
  std::vector<std::string> entries;
  std::vector<std::string> mute;
  for (const auto* interface : interfaces) {
    if (rise_of(*interface, "rx-packets") <= background_packets) continue;
    entries.push_back(interface->name);
    if (rise_of(*interface, "tx-packets") <= background_packets) mute.push_back(interface->name);
  }
  auto text = fmt::format("{:.0f} packets enter {}", received - sent, device);
  const bool forwards = sent > background_packets;
  if (!entries.empty() && entries.size() <= (forwards ? 1 : most_places_named))
    text += fmt::format(" on {}", fmt::join(entries, " and "));
  text += " and do not leave it";
  if (forwards && mute.size() == 1 && entries.size() > 1)
    text += fmt::format(" (its interface {} receives, and sends nothing)", mute.front());
  return {received - sent, text};
}

LossPlace along_cable(double shortfall, const std::string& cable, const std::string& from,
                      const std::string& to) {
  return {shortfall,
          fmt::format("{:.0f} packets are lost on {}, from {} to {}", shortfall, cable, from, to)};
}

std::vector<LossPlace> shortfalls_of(const std::vector<CountedInterface>& interfaces) {
  std::vector<LossPlace> places;
  std::map<std::string, Interfaces> by_device;
  std::map<std::string, Interfaces> by_link;
  for (const auto& each : interfaces) {
    by_device[each.device].push_back(&each);
    if (!each.link.empty()) by_link[each.link].push_back(&each);
    if (!each.record.wire) continue;
    const auto inwards = static_cast<double>(each.record.wire->sent) - rise_of(each, "rx-packets");
    const auto outwards =
        rise_of(each, "tx-packets") - static_cast<double>(each.record.wire->received);
    places.push_back(along_cable(inwards, "the cable", each.tester_port, each.record.name));
    places.push_back(along_cable(outwards, "the cable", each.record.name, each.tester_port));
  }
  for (const auto& [device, own] : by_device) places.push_back(inside_device(device, own));
  for (const auto& [link, ends] : by_link) {
    if (ends.size() != 2) continue;
    for (const auto& [near, far] : {std::pair(ends[0], ends[1]), std::pair(ends[1], ends[0])}) {
      const auto shortfall = rise_of(*near, "tx-packets") - rise_of(*far, "rx-packets");
      places.push_back(along_cable(shortfall, "the link " + link, near->device, far->device));
    }
  }
  return places;
}

std::vector<LossPlace> drop_counters_of(const std::vector<CountedInterface>& interfaces) {
  std::vector<LossPlace> places;
  for (const auto& each : interfaces) {
    for (const auto* counter : {"rx-drops", "tx-drops", "fcs-errors", "fec-uncorrected"}) {
      const auto rise = rise_of(each, counter);
      if (std::isnan(rise)) continue;
      places.push_back({rise, fmt::format("{} counts {:.0f} {}", each.record.name, rise, counter)});
    }
  }
  return places;
}

/// Returns the places with from `least` to `most` packets, the worst first, as one text.
std::string name_places(std::vector<LossPlace> places, double least, double most) {
  std::erase_if(places, [&](const LossPlace& place) {
    return std::isnan(place.packets) || place.packets < least || place.packets > most;
  });
  std::ranges::stable_sort(places, std::greater(), &LossPlace::packets);
  std::vector<std::string> texts;
  for (const auto& place : std::span(places).first(std::min(places.size(), most_places_named)))
    texts.push_back(place.text);
  return fmt::format("{}", fmt::join(texts, "; "));
}

}  // namespace

std::string locate_loss(const std::vector<CountedInterface>& interfaces, double missing) {
  if (missing <= 0) return "";
  const auto least = least_share * missing;
  const auto places = name_places(shortfalls_of(interfaces), std::max(least, background_packets),
                                  greatest_share * missing + background_packets);
  const auto counters = drop_counters_of(interfaces);
  const auto drops = name_places(counters, std::max(least, 1.0), INFINITY);
  std::vector<std::string> sentences;
  if (!places.empty()) sentences.push_back("By the counters, " + places + ".");
  if (!drops.empty()) {
    sentences.push_back("Of the drop counters, " + drops + ".");
  } else if (!places.empty() && !counters.empty()) {
    sentences.emplace_back("No drop counter shows it.");
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

}  // namespace wireproof
