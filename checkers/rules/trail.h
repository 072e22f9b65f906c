#pragma once

#include <memory>

#include "harness/results/evidence.h"
#include "harness/results/results.h"
#include "harness/wire/ethernet/link_layers.h"

namespace wireproof {

/// The frames around one that a finding cites, by their numbers in the capture or the dialogue.
struct Surroundings {
  std::map<std::size_t, EvidenceFrame> frames;
  std::size_t still_wanted = 0;  ///< frames that are yet to come
};

/// A finding whose frames are not yet in a case's evidence.
struct CitedFinding {
  Finding finding;
  std::shared_ptr<const Surroundings> surroundings;
};

/// The two ends of a connection, each a number that stands for an address and a queue pair.
using Ends = std::array<std::uint64_t, 2>;

/// A ring of the latest RoCE and MRC frames, from which the surroundings of a finding are taken.
class Trail {
 public:
  void add(std::size_t number, Time time, const NetworkPacket& packet, std::size_t missing,
           std::uint64_t end);
  /// For the latest frame, such as what the tester did to it.
  void remark(const char* text);

  /// The frames to these ends from shortly before frame `number` until a few after it.
  std::shared_ptr<const Surroundings> around(std::size_t number, const Ends& ends);

 private:
  struct Entry {
    std::size_t number = 0;
    std::uint64_t end = 0;
    Time time;
    Buffer bytes;  ///< as an Ethernet frame
    std::size_t missing = 0;
    const char* remark = "";
  };

  static void keep(const Entry& entry, Surroundings& surroundings);

  std::vector<Entry> ring_ = std::vector<Entry>(128);
  std::size_t added_ = 0;
  std::vector<std::pair<Ends, std::shared_ptr<Surroundings>>> open_;
};

enum class FrameNumbers { of_evidence_file, of_capture };

/// Adds the findings to a result, each with its ladder, and their frames to the evidence.
void publish(const std::vector<CitedFinding>& findings, FrameNumbers numbers, CaseResult& result,
             Evidence& evidence);

}  // namespace wireproof
