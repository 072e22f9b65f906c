#pragma once

#include "engine/core/old_port_group.h"
#include "engine/dialogue/witness.h"
#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {

/// Joins each plane of one MRC NIC to the same plane of another, and impairs the first one's data.
class PairWire final : public Task {
 public:
  enum class Fate { pass, drop, delay, mark, trim };
  using Rule = std::function<Fate(const MrcView& data, std::size_t plane)>;

  PairWire(CaseContext& context, const NicSite& from, const NicSite& to, Witness& witness);

  Rule rule;
  Duration delay{};
  std::size_t hits = 0;

  Time poll() override;

 private:
  void take(std::size_t side, std::size_t plane, const RxFrame& frame);

  Loop& loop_;
  const MrcConfig& responder_;
  Witness& witness_;
  std::array<OldPortGroup, 2> sides_;
  std::multimap<Time, std::pair<std::size_t, Buffer>> delayed_;
};

}  // namespace wireproof
