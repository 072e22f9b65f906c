#include "harness/config/testbed.h"

#include "harness/base/test_support.h"
#include "harness/config/yaml.h"

namespace wireproof {
namespace {

const std::string head = "name: t\nevidence: hardware\nports:\n  - name: p\n";

Testbed read(const std::string& text, const std::vector<std::string>& options = {}) {
  return read_testbed(parse_yaml(text, "t.yaml"), {Settings::from_options(options)});
}

std::string refusal(const std::string& text) {
  return message_of<InputError>([&] { read(text); });
}

TEST(TestbedFile, FillsInDefaultsAndReadsUnits) {
  const auto port = read(head + "    speed: 400Gb/s\n    roles: host1\n").port("host1");
  EXPECT_EQ(port.speed, BitRate{400e9});
  EXPECT_EQ(port.mtu, 4200);
}

TEST(TestbedFile, NamesLineMistakeAndNearestName) {
  EXPECT_EQ(refusal(head + "    sped: 1Gb/s\n"),
            "t.yaml:5: sped: unknown key; the nearest is 'speed'");
  EXPECT_THAT(refusal("name: t\nevidence: hardwar\n"),
              AllOf(HasSubstr("t.yaml:2:"), HasSubstr("nearest is 'hardware'")));
  EXPECT_THAT(refusal(head + "    cabled-to: lef\ndevices:\n  - name: leaf\n"),
              AllOf(HasSubstr("t.yaml:5:"), HasSubstr("nearest is 'leaf'")));
}

TEST(TestbedFile, PlacesEveryKindOfMistake) {
  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {"    mtu: 99999\n", "mtu"},
           {"    vlan: 0\n", "1 to 4094"},
           {"    speed: fast\n", "400Gb/s"},
           {"    name: q\n", "given twice"},
           {"  - name: p\n", "Duplicate"},
           {"    ipv4: {gateway: 1.2.3.4}\n", "'address' is missing"},
           {"    ipv4: {address: 10.0.0.2/24, gateway: 10.0.1.1}\n", "outside the subnet"},
           {"    speed: $sped\n", "not among this file's settings"},
           {"    speed:\n", "has no value"},
           {"\tspeed: 1Gb/s\n", "line 5 has a tab"}}) {
    EXPECT_THAT(refusal(head + text), AllOf(HasSubstr("t.yaml:5:"), HasSubstr(problem)));
  }
}

TEST(TestbedFile, TakesSettingsFromTheCommandLine) {
  const auto text = head + "    speed: $speed\nsettings:\n  speed: 1Gb/s\n";
  EXPECT_EQ(read(text, {"speed=2Gb/s"}).ports[0].speed, BitRate{2e9});
  EXPECT_EQ(read(text, {"speed="}).ports[0].speed, std::nullopt);
}

TEST(TestbedFile, ReadsTheSameWithAByteOrderMarkAndWindowsLineEnds) {
  EXPECT_EQ(
      read("\xef\xbb\xbfname: t\r\nevidence: model\r\nports:\r\n  - name: p\r\n").ports[0].name,
      "p");
}

TEST(Yaml, RefusesAnAliasBomb) {
  std::string text = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level) {
    text += "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [x";
    for (int i = 0; i < 10; ++i) text += ", *a" + std::to_string(level - 1);
    text += "]\n";
  }
  EXPECT_THAT(refusal(text), HasSubstr("expands to more than"));
}

TEST(Yaml, RefusesDeepNestingAndEndlessFiles) {
  EXPECT_THAT(refusal(std::string(5000, '[') + std::string(5000, ']')), HasSubstr("deeper than"));
  EXPECT_THAT(refusal("a: &a [*a]"), HasSubstr("its own anchor"));
  EXPECT_THAT(message_of<InputError>([] { load_yaml("/dev/zero"); }), HasSubstr("limit of 1 MiB"));
}

}  // namespace
}  // namespace wireproof
