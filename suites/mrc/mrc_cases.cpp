#include "suites/mrc/mrc_cases.h"

#include <fmt/core.h>

#include "harness/run/runner.h"

namespace wireproof {
namespace {

constexpr unsigned mrc_attempts = 3;

std::string reading_setting(std::size_t point) { return fmt::format("reading.d{}", point); }

std::string srv6_nic(const Testbed& testbed) {
  for (const auto& device : testbed.devices) {
    if (device.nic && device.nic->mrc && device.nic->mrc->uses_srv6()) return device.name;
  }
  throw Unsupported("it needs a NIC whose EV profile is declared with the mode srv6");
}

}  // namespace

Settings mrc_settings() {
  std::vector<std::string> all{"reply-timeout=1s", "quiet-time=100ms", "recovery-timeout=30s",
                               "mrc-timeout=17", "max-needless-resends="};
  for (std::size_t point = 1; point <= other_readings.size(); ++point)
    all.push_back(reading_setting(point) + "=");
  return Settings::from_options(all);
}

MrcDialogueSettings read_mrc_settings(const Settings& overrides) {
  const auto settings = mrc_settings().overridden_by(overrides);
  const auto& values = settings.values();
  const auto time = [&](const char* name, Duration most) {
    const auto value = values.at(name).as(parse_duration);
    if (value < 1ms || value > most)
      values.at(name).refuse("must be 1ms to " + format_duration(most));
    return value;
  };
  MrcDialogueSettings read{
      time("reply-timeout", 10s), time("quiet-time", 1s), time("recovery-timeout", 720h),
      values.at("mrc-timeout").as([](std::string_view text) { return parse_count(text, 20); })};
  if (read.timeout < 14)
    values.at("mrc-timeout").refuse("must be 14 to 20, for the tester to time it");
  if (const auto& limit = values.at("max-needless-resends"); !limit.text.empty())
    read.max_needless_resends = limit.as(parse_share);
  for (std::size_t point = 1; point <= other_readings.size(); ++point) {
    const auto& value = values.at(reading_setting(point));
    if (value.kind == Node::Kind::null) continue;
    if (value.text.size() != 1 ||
        std::string_view("abAB").find(value.text[0]) == std::string_view::npos)
      value.refuse("expected a or b");
    read.readings[static_cast<Disputed>(point)] = value.text == "b" || value.text == "B";
  }
  return read;
}

Case make_case(const MrcCase& test, const Settings& overrides) {
  Case made{.id = test.id,
            .title = test.title,
            .suite = test.id,
            .settings = mrc_settings().overridden_by(overrides).texts()};
  for (const auto& rule : test.rules) made.requirements.emplace_back(rule.id);
  made.run = [test, settings = read_mrc_settings(overrides),
              listed = made.requirements](CaseContext& context) {
    const auto role = test.needs_srv6 ? srv6_nic(context.rig.testbed) : "mrc-nic";
    repeat_while_inconclusive(context, mrc_attempts, [&] {
      MrcDialogue(context, settings, role, listed).run(test.script);
    });
  };
  return made;
}

}  // namespace wireproof
