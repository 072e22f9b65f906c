#include "checkers/telemetry/ifa_checker.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/count_text.h"
#include "harness/base/units.h"
#include "harness/spec/telemetry.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

constexpr auto ifa_rules = std::to_array<CheckedRule>({
    {&telemetry::ifa_stack, "the metadata was well formed"},
    {&telemetry::ifa_payload, "the RoCE packet inside had a valid iCRC"},
});

constexpr std::size_t most_ifa_paths = 16384;
constexpr std::size_t ifa_paths_shown = 16;
constexpr double one_nanosecond = 1e-9;

std::string nanoseconds_text(double nanoseconds) {
  return format_quantity(nanoseconds * one_nanosecond, "s");
}

}  // namespace

IfaChecker::IfaChecker() : book_(ifa_rules, 1) {}

std::optional<NetworkPacket> IfaChecker::add(std::size_t frame, Time time,
                                             const NetworkPacket& packet, const IfaPacket& ifa) {
  const auto judge = [&](const Requirement& rule, const char* fault) {
    if (fault == nullptr) return book_.met(rule);
    book_.broken(rule, breach_of(rule), frame, [&] {
      return CapturedPacket(frame, time, packet)
          .breach(fmt::format("frame {} has IFA, and {}", frame, fault));
    });
  };
  ++packets_;
  judge(telemetry::ifa_stack, ifa.fault);
  if (ifa.original.empty()) return std::nullopt;
  if (ifa.unread_bytes != 0) ++with_unread_hops_;
  if (!ifa.hops.empty()) add_path(ifa.hops);

  const auto roce = decode_roce(packet.type, ifa.original);
  if (!roce) return std::nullopt;
  const bool is_intact = roce->icrc_known ? roce->icrc_ok() : roce->length_fault == nullptr;
  // An initiator may cut the copies that it makes.
  if (ifa.is_live && roce->icrc_known)
    judge(telemetry::ifa_payload, is_intact ? nullptr : "the RoCE packet inside has a bad iCRC");
  if (!is_intact) return std::nullopt;
  auto inside = packet;
  inside.payload = ifa.original;
  inside.ethernet = inside.srv6 = {};
  inside.is_directly_in_srv6 = false;
  inside.is_sample = packet.is_sample || !ifa.is_live;
  inside.most_cut = ifa.is_live ? packet.most_cut : unknown_cut;
  return inside;
}

void IfaChecker::add_path(const std::vector<IfaHop>& hops) {
  std::uint64_t key = 0;
  std::uint64_t total = 0;
  for (const auto& hop : hops) {
    key = mix_in(mix_in(key + 1, hop.device), hop.queue);
    key = mix_in(mix_in(key, hop.ingress), hop.egress);
    total += hop.residence;
    longest_residence_ = std::max(longest_residence_, hop.residence);
  }
  if (paths_.size() == most_ifa_paths && !paths_.contains(key)) {
    ++on_further_paths_;
    return;
  }
  auto& path = paths_[key];
  ++path.packets;
  path.longest = std::max(path.longest, total);
  for (std::size_t i = 0; i < hops.size(); ++i) {
    if (i == path.hops.size()) path.hops.emplace_back(hops[i], Residence());
    auto& times = path.hops[i].second;
    times.least = std::min(times.least, hops[i].residence);
    times.most = std::max(times.most, hops[i].residence);
    times.sum += hops[i].residence;
  }
}

std::string IfaChecker::Path::text() const {
  std::vector<std::string> parts;
  parts.reserve(hops.size());
  for (const auto& [hop, times] : hops) {
    parts.push_back(fmt::format("{} in {} ({} to {})", hop.place(),
                                nanoseconds_text(times.sum / static_cast<double>(packets)),
                                nanoseconds_text(times.least), nanoseconds_text(times.most)));
  }
  return fmt::format("{} passed {}.", count_text(packets, "IFA packet"),
                     fmt::join(parts, ", then "));
}

Metrics IfaChecker::metrics() const {
  Metrics metrics;
  if (packets_ != 0) metrics["ifa"] = {static_cast<double>(packets_), "packets"};
  if (paths_.empty()) return metrics;
  metrics["ifa-paths"] = {static_cast<double>(paths_.size()), "paths"};
  metrics["ifa-hop-latency"] = {longest_residence_ * one_nanosecond, "s"};
  return metrics;
}

std::vector<std::string> IfaChecker::notes() const {
  if (packets_ == 0) return {};
  std::vector<std::string> notes{fmt::format("{} IFA, whose layout is provisional.",
                                             count_text(packets_, "packet has", "packets have"))};
  std::vector<const Path*> slowest;
  slowest.reserve(paths_.size());
  for (const auto& [key, path] : paths_) slowest.push_back(&path);
  std::ranges::stable_sort(slowest, std::greater(), &Path::longest);
  slowest.resize(std::min(slowest.size(), ifa_paths_shown));
  for (const auto* path : slowest) notes.push_back(path->text());
  if (slowest.size() < paths_.size())
    notes.push_back(fmt::format("These are the slowest of {} IFA paths.", paths_.size()));
  if (on_further_paths_ != 0)
    notes.push_back(
        fmt::format("{} took paths beyond those.", count_text(on_further_paths_, "IFA packet")));
  if (with_unread_hops_ != 0) {
    notes.push_back(
        fmt::format("{} had a hop of an unknown chip. The path is shown from the next hop on.",
                    count_text(with_unread_hops_, "IFA packet")));
  }
  return notes;
}

}  // namespace wireproof
