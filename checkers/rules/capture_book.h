#pragma once

#include <deque>

#include "harness/results/evidence.h"
#include "harness/results/results.h"
#include "harness/wire/ethernet/link_layers.h"

namespace wireproof {

/// A packet of a capture, kept for as long as a rule may cite it.
struct CapturedPacket {
  std::size_t frame = 0;
  Time time;
  Buffer ethernet;  ///< with made-up addresses if the capture has none
  std::size_t ip_offset = 0;
  const char* side = "capture";

  CapturedPacket(std::size_t number, Time at, const NetworkPacket& packet, const char* from);
  Bytes ip() const { return Bytes(ethernet).subspan(ip_offset); }
};

/// Counts how often each rule was exercised in a capture, and keeps its first worst breach.
class CaptureBook {
 public:
  void kept(const Requirement& rule) { ++pages_[rule.id].exercised; }
  /// A breach is shown with the latest of these, which lead up to it.
  void saw(CapturedPacket packet);
  /// The last of the packets is the one at fault.
  void broken(const Requirement& rule, Verdict verdict, const std::string& text,
              const std::vector<const CapturedPacket*>& packets);

  /// For one packet, of which `fault` is said.
  void blame(const Requirement& rule, const CapturedPacket& packet, std::string_view fault,
             Verdict at_most = Verdict::fail) {
    broken(rule, std::min(breach_of(rule), at_most),
           "frame " + std::to_string(packet.frame) + " " + std::string(fault), {&packet});
  }
  /// The findings cite the numbers of the capture file, or without one those of the evidence.
  void publish(CaseResult& result, Evidence& evidence) const;

 private:
  struct Page {
    std::uint64_t exercised = 0;
    std::uint64_t breaches = 0;
    Verdict verdict = Verdict::pass;
    std::string text;
    std::vector<CapturedPacket> packets;
    std::deque<CapturedPacket> surroundings;
  };

  std::map<std::string_view, Page> pages_;
  std::deque<CapturedPacket> latest_;
};

}  // namespace wireproof
