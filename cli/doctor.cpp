#include <fmt/core.h>

#include "cli/connect.h"
#include "cli/results_folder.h"
#include "harness/ports/host_checks.h"
#include "harness/run/lab_checks.h"
#include "reports/text.h"

namespace wireproof {
namespace {

/// Returns whether nothing stands in the way of opening the ports.
bool report_host(const Testbed& testbed, const Diagnose& report) {
  const auto found = check_host(testbed);
  std::ranges::for_each(found, report);
  return std::ranges::count(found, Verdict::error, &Diagnosis::verdict) == 0;
}

/// Returns whether `step` worked.
bool attempt(const std::function<void()>& step, const char* subject, const char* fix,
             const Diagnose& report) {
  try {
    step();
    return true;
  } catch (const TesterError& error) {
    report({Verdict::error, subject, error.what(), fix});
    return false;
  }
}

void examine(const TestbedArguments& arguments, const Diagnose& report) {
  require_testbed_settings(arguments);
  auto rig = load_rig(arguments);
  connect_devices(rig, arguments);
  const bool host_is_ready = report_host(rig.testbed, report);
  if (!attempt([&] { take_testbed(rig); }, "lock",
               "wait for the other run, or check that tester.state-folder can be written",
               report)) {
    return;
  }
  for (const auto& doubt : journals_in_doubt(rig)) report({Verdict::error, "journal", doubt});
  const auto silent = check_devices(rig, report);
  if (host_is_ready && attempt([&] { connect_ports(rig); }, "DPDK",
                               "check each port's 'dpdk', 'mtu' and 'queues'; tester.eal: "
                               "[--log-level=debug] makes DPDK say more",
                               report)) {
    check_cabling(rig, silent, report);
  }
}

}  // namespace

int doctor_command(const TestbedArguments& arguments) {
  std::map<Verdict, std::size_t> counts;
  const auto report = [&](const Diagnosis& found) {
    ++counts[found.verdict];
    const auto label = found.verdict == Verdict::pass ? "ok" : name(found.verdict);
    say(printable(fmt::format("{:<6} {}: {}\n{}", label, found.subject, found.text,
                              found.fix.empty() ? "" : "       fix: " + found.fix + "\n")));
  };
  if (arguments.name.empty()) {
    report_host({}, report);
  } else {
    examine(arguments, report);
  }
  say(fmt::format("\nErrors: {}. Warnings: {}.\n", counts[Verdict::error], counts[Verdict::warn]));
  return counts[Verdict::error] == 0 ? 0 : 3;
}

}  // namespace wireproof
