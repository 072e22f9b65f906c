#pragma once

#include <set>

#include "harness/agents/verbs.h"
#include "harness/base/time.h"
#include "harness/config/node.h"
#include "harness/wire/mrc/entropy.h"

namespace wireproof {

// The fields are described in yang/wireproof-mrc.yang.

/// An endpoint with no agent.
struct FixedEndpoint {
  std::vector<std::string> start;
  std::vector<std::string> send;
  Duration start_time{};
  QpHandle handle;
  std::uint32_t peer_qp = 0;
  std::uint32_t memory = 0;
  MrcSettings settings;
};

struct MrcConfig {
  std::optional<std::uint16_t> port;
  std::map<std::string, std::uint8_t> dscp;
  std::set<std::string> capabilities;
  std::vector<Entropy>
      entropies;  ///< their planes are still to be dealt; none if they are not declared
  std::optional<IpAddress> sid;
  std::optional<std::uint32_t> sack_threshold;
  std::optional<std::uint32_t> max_window;
  std::uint64_t ev_profile = 0;
  std::uint64_t cc_profile = 0;
  std::optional<FixedEndpoint> fixed;

  std::optional<std::uint8_t> dscp_of(const std::string& name) const {
    return dscp.contains(name) ? std::optional(dscp.at(name)) : std::nullopt;
  }
  bool uses_srv6() const { return !entropies.empty() && !entropies.front().segments.empty(); }
};

/// Throws InputError.
MrcConfig read_mrc(const Node& node);

}  // namespace wireproof
