#include <fmt/format.h>

#include <set>

#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/results_folder.h"
#include "cli/selection.h"
#include "reports/text.h"

namespace wireproof {
namespace {

/// The pieces of one feature on one device.
struct FeatureListing {
  std::string device;
  std::string feature;
  std::vector<std::string> lines;
  bool can_apply = true;
  std::vector<std::string> cases;
};

void enter(std::vector<FeatureListing>& listings, const Configuration& piece, const Case& test,
           const Testbed& testbed) {
  auto found = std::ranges::find_if(listings, [&](const auto& one) {
    return one.device == piece.device && one.feature == piece.feature;
  });
  if (found == listings.end()) found = listings.insert(found, {piece.device, piece.feature});
  if (std::ranges::count(found->lines, piece.text) == 0) found->lines.push_back(piece.text);
  if (std::ranges::count(found->cases, test.id) == 0) found->cases.push_back(test.id);
  const bool has_script =
      testbed.device(piece.device).scripts.commands.contains("apply-" + piece.kind);
  found->can_apply = found->can_apply && (has_script || testbed.evidence == "model");
}

std::string listing_text(const FeatureListing& listing, const Testbed& testbed) {
  const auto* state = testbed.device(listing.device).configured.contains(listing.feature)
                          ? "declared to be in place"
                      : listing.can_apply ? "applied by its profile"
                                          : "to be configured, and then listed under 'configured'";
  const auto users = listing.cases.size() == 1 ? listing.cases.front()
                                               : fmt::format("{} cases", listing.cases.size());
  auto text = fmt::format("{} on {}, for {}: {}\n", listing.feature, listing.device, users, state);
  for (const auto& line : listing.lines) text += fmt::format("    {}\n", line);
  return text;
}

}  // namespace

int configuration_command(const std::vector<std::string>& suites,
                          const TestbedArguments& arguments) {
  const auto rig = load_rig(arguments);
  const auto selection = select_cases(suites, rig.testbed);
  require_known_settings(arguments, selection.known_settings);
  std::vector<FeatureListing> listings;
  std::string skipped;
  for (const auto& test : selection.cases) {
    try {
      for (const auto& piece :
           test.configuration ? test.configuration(rig.testbed) : std::vector<Configuration>()) {
        enter(listings, piece, test, rig.testbed);
      }
    } catch (const Unsupported& error) {
      skipped += fmt::format("{} would be skipped: {}\n", test.id, error.what());
    }
  }
  for (const auto& listing : listings) say(printable(listing_text(listing, rig.testbed)));
  say(printable(listings.empty() && skipped.empty() ? "These cases need no configuration.\n"
                                                    : skipped));
  return 0;
}

}  // namespace wireproof
