#pragma once

#include "engine/core/old_port_group.h"

namespace wireproof {

/// A host's ports, each of which sends at a share of its line rate.
class PacedPorts : public OldPortGroup {
 public:
  PacedPorts(CaseContext& context, const std::vector<const PortConfig*>& ports, double load);

  double bps(std::size_t plane) const { return paces_[plane].bps; }
  /// Those of the `clear` planes whose turn it is. `due` comes down to when another's may be.
  unsigned ready(unsigned clear, Time now, Time& due) const;
  /// For a frame of `size` bytes that counts as sent no earlier than `earliest`.
  void charge(std::size_t plane, std::size_t size, Time earliest);

 private:
  struct Pace {
    double bps = 0;
    Time free_at;
  };

  std::vector<Pace> paces_;
};

}  // namespace wireproof
