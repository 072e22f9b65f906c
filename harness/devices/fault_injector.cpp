#include "harness/devices/fault_injector.h"

#include <fmt/format.h>

#include <algorithm>

namespace wireproof {

const LinkConfig& FaultInjector::link_at(const LinkEnd& end) const {
  for (const auto* links : {&testbed_.links, &testbed_.cables}) {
    for (const auto& link : *links) {
      if (link.ends[0] == end) return link;
    }
  }
  throw TesterError("the testbed no longer declares that link");
}

bool FaultInjector::disturbed(const LinkEnd& end) const {
  const auto hit = [&](const LinkEnd& one) {
    return faulted_.contains(one) || restarted(one.device);
  };
  return hit(end) || std::ranges::any_of(testbed_.links, [&](const LinkConfig& link) {
           const bool far_end_may_have_restarted = link.ends.size() == 1 && !restarted_.empty();
           return std::ranges::count(link.ends, end) != 0 &&
                  (far_end_may_have_restarted || std::ranges::any_of(link.ends, hit));
         });
}

void FaultInjector::settle(const JournalEntry& entry, const std::function<void()>& action) {
  try {
    action();
    journal_.remove(entry);
  } catch (const Interrupted&) {
    throw;
  } catch (const std::runtime_error& error) {
    given_up_.push_back(entry);
    throw RestoreError(fmt::format("{} is not undone: {}", entry.text(), error.what()));
  }
}

void FaultInjector::replay(const JournalEntry& entry) {
  if (!devices_.contains(entry.device)) {
    throw TesterError("the testbed no longer declares that device");
  }
  auto& device = devices_.at(entry.device);
  if (entry.change == "link-down" || entry.change == "black-hole") {
    repair(entry.change == "link-down" ? LinkFault::down : LinkFault::black_hole,
           link_at({entry.device, entry.interface}), entry);
  } else if (entry.change == "configuration") {
    device.run({"undo-" + entry.before, {}, entry.variables});
  } else if (entry.change == "upgrade") {
    roll_back(device.config(), entry.before, "cold");
  } else if (entry.change == "restart" || entry.change == "power-off") {
    if (entry.change == "power-off") device.run({"power-on"});
    await_answer(device, entry);
    await_links(device, entry.links);
  } else {
    throw TesterError("this release does not know that change");
  }
}

void FaultInjector::undo_each(bool with_configuration) {
  std::vector<std::string> problems;
  bool interrupted = false;
  const auto is_due = [&](const JournalEntry& entry) {
    return std::ranges::count(given_up_, entry) == 0 &&
           (with_configuration || entry.change != "configuration");
  };
  for (;;) {
    const auto entries = journal_.entries();
    const auto entry = std::find_if(entries.rbegin(), entries.rend(), is_due);
    if (entry == entries.rend()) break;
    try {
      settle(*entry, [&] { replay(*entry); });
    } catch (const RestoreError& error) {
      problems.emplace_back(error.what());
    } catch (const Interrupted&) {
      interrupted = true;
    }
  }
  if (!problems.empty()) throw RestoreError(fmt::format("{}", fmt::join(problems, "; ")));
  if (interrupted) throw Interrupted();
}

}  // namespace wireproof
