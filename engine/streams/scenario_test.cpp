#include "engine/streams/scenario.h"

#include "harness/base/test_support.h"
#include "harness/config/yaml.h"

namespace wireproof {
namespace {

const std::string head = "id: site/x\nstreams:\n  - {from: a, to: b, rate: 1%}\n";

std::string refusal(const std::string& text) {
  return message_of<InputError>([&] { read_scenario(parse_yaml(text, "s.yaml"), {}); });
}

TEST(ScenarioFile, PlacesEachMistake) {
  for (const auto& [text, problem] : std::vector<std::pair<std::string, std::string>>{
           {"timeline:\n  - {flap: l}\n", "say how long"},
           {"timeline:\n  - {link-dwon: l}\n", "nearest is 'link-down'"},
           {"timeline:\n  - {link-up: l}\n", "no earlier step"},
           {"timeline:\n  - {restart: s, for: 1s}\n", "flap and black-hole only"},
           {"timeline:\n  - {restart: s, wait: 1s}\n", "exactly one of"},
           {"limits:\n  max-latency: 5\n", "such as 50ms"},
           {"\n  - {from: a, to: b, rate: 1%, payload: 4097}\n", "18 to 4096"},
           {"\n  - {from: a, to: b, rate: 1%, payload: 99, frame-size: 99}\n", "not both"}}) {
    EXPECT_THAT(refusal(head + text), AllOf(HasSubstr("s.yaml:5:"), HasSubstr(problem)));
  }
}

TEST(ScenarioFile, RefusesMoreTalliesThanFitInMemory) {
  EXPECT_THAT(refusal(head + "  - {from: a, to: b, rate: 1%, flows: 65536}\n" +
                      "timeline:\n  - {restart: s, count: 100}\n"),
              HasSubstr("the limits are"));
}

}  // namespace
}  // namespace wireproof
