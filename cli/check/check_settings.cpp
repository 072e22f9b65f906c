#include "cli/check/check_settings.h"

#include <functional>

#include "harness/base/nearest.h"

namespace wireproof {
namespace {

// The fields of a queue pair's context set these limits.
constexpr std::uint32_t largest_timeout_exponent = 31;
constexpr std::uint32_t largest_mrc_timeout_exponent = 24;
constexpr std::uint32_t largest_retry_count = 7;
constexpr std::uint32_t most_ranks = 1 << 24;

using ReadSetting = std::function<void(const Node&)>;
using SettingReaders = std::map<std::string, ReadSetting>;

template <class Field, class Parse>
ReadSetting parsed_into(Field& field, Parse parse) {
  return [&field, parse](const Node& value) { field = value.as(parse); };
}

template <class Field, class Number>
ReadSetting count_into(Field& field, Number most) {
  return parsed_into(field, [most](std::string_view text) {
    return static_cast<Number>(parse_count(text, most));
  });
}

SettingReaders capture_settings(CaptureFacts& facts) {
  constexpr std::uint8_t largest_byte = UINT8_MAX;
  constexpr std::uint16_t largest_port = UINT16_MAX;
  auto& roce = facts.roce;
  SettingReaders readers{
      {"timeout", count_into(roce.timeout, largest_timeout_exponent)},
      {"retry-count", count_into(roce.retry_count, largest_retry_count)},
      {"rnr-retry", count_into(roce.rnr_retry, largest_retry_count)},
      {"adaptive-retransmission", parsed_into(roce.adaptive_retransmission, parse_boolean)},
      {"selective-repeat", parsed_into(roce.selective_repeat, parse_boolean)},
      {"mpr", count_into(facts.mrc.mpr, largest_byte)},
      {"mrc-timeout", count_into(facts.mrc.timeout, largest_mrc_timeout_exponent)},
      {"mrc-port", count_into(facts.mrc.port, largest_port)},
      {"service-time", parsed_into(facts.mrc.service_time, parse_boolean)},
      {"uet-protocol", count_into(facts.places.uet_protocol, largest_byte)},
      {"ifa-protocol", count_into(facts.ifa_protocol, largest_byte)},
      {"speed", parsed_into(facts.speed, parse_bit_rate)}};
  readers["pmtu"] = [&facts, &roce](const Node& value) {
    count_into(roce.pmtu, std::uint32_t{largest_pmtu})(value);
    if (!is_pmtu(roce.pmtu.value())) value.refuse("a PMTU is 256, 512, 1024, 2048 or 4096");
    facts.mrc.pmtu = roce.pmtu;
  };
  for (const auto& transport : transports()) {
    if (transport.streams == nullptr) continue;
    const std::string name = transport.streams->name;
    auto& port = facts.places.ports[name];
    port = transport.streams->port;
    readers[name + "-port"] = count_into(port, largest_port);
  }
  return readers;
}

SettingReaders log_settings(BenchmarkFacts& facts) {
  SettingReaders readers{{"ranks", count_into(facts.ranks, most_ranks)},
                         {"line-rate", parsed_into(facts.line_rate, parse_bit_rate)},
                         {"min-busbw", parsed_into(facts.min_busbw, BandwidthLimit::parse)},
                         {"min-bandwidth", parsed_into(facts.min_bandwidth, BandwidthLimit::parse)},
                         {"max-latency", parsed_into(facts.max_latency, parse_duration)}};
  readers["collective"] = [&facts](const Node& value) {
    facts.collective = value.text;
    if (!bus_factor(facts.collective, 1))
      value.refuse("expected a name of nccl-tests, such as all_reduce or alltoall");
  };
  return readers;
}

SettingReaders all_check_settings(CheckFacts& facts) {
  auto readers = capture_settings(facts);
  readers.merge(log_settings(facts.benchmark));
  return readers;
}

}  // namespace

std::vector<std::string> check_setting_names() {
  CheckFacts facts;
  const auto readers = all_check_settings(facts);
  std::vector<std::string> names;
  names.reserve(readers.size());
  for (const auto& [name, reader] : readers) names.push_back(name);
  return names;
}

CheckFacts read_check_settings(const Settings& settings) {
  CheckFacts facts;
  const auto readers = all_check_settings(facts);
  const auto names = check_setting_names();
  for (const auto& [name, value] : settings.values()) {
    if (!readers.contains(name))
      value.refuse("the command 'check' has no such setting" + nearest_hint(name, names));
    readers.at(name)(value);
  }
  return facts;
}

}  // namespace wireproof
