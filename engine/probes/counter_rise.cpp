#include "engine/probes/counter_rise.h"

namespace wireproof {

std::map<std::string, LinkCounters> fresh_counters(Loop& loop, Device& device,
                                                   const std::vector<std::string>& interfaces) {
  // The margin is for the device's own poll, which is not always on time.
  loop.sleep(device.config().counter_age * 3 / 2);
  return device.link_counters(interfaces);
}

CounterRise::CounterRise(SwitchFixture& test, const std::string& role, std::string counter)
    : test_(test),
      interface_(test.port(role).interface),
      counter_(std::move(counter)),
      before_(value()) {}

std::optional<std::uint64_t> CounterRise::value() const {
  auto& device = test_.device();
  if (interface_.empty() || !device.has("link-counters")) return std::nullopt;
  const auto counters = fresh_counters(test_.loop, device, {interface_})[interface_];
  if (!counters.contains(counter_)) return std::nullopt;
  return counters.at(counter_);
}

std::optional<std::uint64_t> CounterRise::read() const {
  if (!before_) return std::nullopt;
  const auto after = value();
  if (!after || *after < *before_) return std::nullopt;
  return *after - *before_;
}

}  // namespace wireproof
