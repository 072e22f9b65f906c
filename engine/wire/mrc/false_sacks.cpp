#include "engine/wire/mrc/false_sacks.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/spec/mrc.h"
#include "harness/wire/mrc/mrc_readings.h"

namespace wireproof {
namespace {

/// The PSNs of a transfer that the responder can have had when it sent one SACK, and those that it
/// cannot. Each list is in the order of sending.
struct Delivered {
  std::vector<Psn> passed;
  std::vector<Psn> withheld;
};

// MRC 1.0 §7.5: cack_psn stops just before the first PSN that is missing.
std::string fault_in_cack(const MrcHeaders& sack, const Delivered& psns) {
  if (psns.withheld.empty() || sack.cack - psns.withheld.front() < 0) return "";
  return fmt::format("a SACK has cack_psn {}, though the wire had withheld PSN {}",
                     sack.cack.value(), psns.withheld.front().value());
}

// MRC 1.0 §7.5.2.2: the bitmap shows the PSNs that have arrived. The order of its bits is disputed,
// so it is false only if it is false under both readings.
std::string fault_in_bitmap(const MrcHeaders& sack, const Delivered& psns) {
  const auto first_claimed = [&](std::uint64_t bitmap) {
    return std::ranges::find_if(psns.withheld, [&](Psn psn) {
      const auto bit = psn - sack.bitmap_base();
      return bit >= 0 && bit < static_cast<int>(sack_bits) && (bitmap >> bit & 1) != 0;
    });
  };
  const auto claimed = first_claimed(sack.bitmap);
  const auto none = psns.withheld.end();
  if (claimed == none || first_claimed(MrcReadings::mirrored(sack.bitmap)) == none) return "";
  return fmt::format("a SACK sets the bit of PSN {}, which the wire had withheld",
                     claimed->value());
}

// MRC 1.0 §7.5.2.2: ooo_count is the number of packets held above cack_psn. Some that the wire has
// passed on may not have arrived yet, so only a count that is too high is sure to be false.
std::string fault_in_count(const MrcHeaders& sack, const Delivered& psns) {
  const auto most =
      std::ranges::count_if(psns.passed, [&](Psn psn) { return psn - sack.cack > 0; });
  if (sack.out_of_order <= most) return "";
  return fmt::format("a SACK has ooo_count {}, though the wire had passed on {} above cack_psn",
                     sack.out_of_order, most);
}

}  // namespace

std::vector<Finding> find_false_sacks(const MrcWireLog& log) {
  const auto deliveries = log.deliveries();
  std::vector<Finding> findings;
  const auto report = [&](const Requirement& rule, const std::string& fault, std::size_t frame) {
    if (fault.empty() || std::ranges::count(findings, rule.id, &Finding::requirement) != 0) return;
    findings.push_back({std::string(rule.id), breach_of(rule), std::string(rule.text), fault});
    findings.back().frames = {frame};
  };
  for (const auto& [sack, time, frame] : log.sacks) {
    // A late SACK of the connection's previous transfer speaks of packets that are not in this log.
    if (sack.cack + 1 - log.first_psn < log.first_index) continue;
    Delivered psns;
    for (const auto& [index, delivery] : deliveries) {
      auto& list = delivery <= time ? psns.passed : psns.withheld;
      list.push_back(log.first_psn + index);
    }
    report(mrc::cack_stops_at_hole, fault_in_cack(sack, psns), frame);
    report(mrc::true_bitmap, fault_in_bitmap(sack, psns), frame);
    report(mrc::counts_out_of_order, fault_in_count(sack, psns), frame);
  }
  return findings;
}

}  // namespace wireproof
