#include "engine/dialogue/mrc/mrc_cases.h"

#include <fmt/core.h>

#include "harness/config/settings_reader.h"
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
  const SettingsReader given(mrc_settings().overridden_by(overrides));
  MrcDialogueSettings read{given.time("reply-timeout", 1ms, 10s), given.time("quiet-time", 1ms, 1s),
                           given.time("recovery-timeout", 1ms, 720h),
                           given.count("mrc-timeout", 20, 14)};
  if (given.has("max-needless-resends"))
    read.max_needless_resends = given["max-needless-resends"].as(parse_share);
  for (std::size_t point = 1; point <= other_readings.size(); ++point) {
    const auto name = reading_setting(point);
    if (given.has(name)) read.readings[static_cast<Disputed>(point)] = given.is(name, "b", "a");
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
