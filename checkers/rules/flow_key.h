#pragma once

#include <tuple>

#include "harness/wire/ethernet/link_layers.h"
#include "harness/wire/ip/address.h"

namespace wireproof {

/// A checker follows this many connections, and leaves a capture with more undecided.
inline constexpr std::size_t most_connections = 1 << 20;

inline std::uint64_t mix_in(std::uint64_t hash, const IpAddress& address) {
  const auto bytes = address.bytes();
  if (bytes.size() == 4) return mix_in(hash, load<std::uint32_t>(bytes, 0));
  return mix_in(mix_in(hash, load<std::uint64_t>(bytes, 0)), load<std::uint64_t>(bytes, 8));
}

inline std::uint64_t path_hash(const IpAddress& source, const IpAddress& destination) {
  return mix_in(mix_in(1, source), destination);
}

/// Names one direction of a connection by its receiver's queue pair. No RC packet names the queue
/// pair that sent it.
struct FlowKey {
  IpAddress source;
  IpAddress destination;
  std::uint32_t qp = 0;
  std::uint16_t tenant = 0;

  bool operator==(const FlowKey&) const = default;
  /// In this order, the flows of one path lie side by side.
  auto operator<=>(const FlowKey& other) const {
    return std::tie(tenant, source, destination, qp) <=>
           std::tie(other.tenant, other.source, other.destination, other.qp);
  }

  /// Returns the key of a flow that goes the other way between the same hosts.
  FlowKey back_to(std::uint32_t other_qp) const { return {destination, source, other_qp, tenant}; }
  /// Returns a hash of all but the queue pair.
  std::uint64_t path_hash() const { return wireproof::path_hash(source, destination) + tenant; }
  std::uint64_t hash() const { return (path_hash() << 24 | path_hash() >> 40) + qp; }

  struct Hash {
    std::size_t operator()(const FlowKey& key) const noexcept { return key.hash(); }
  };
};

}  // namespace wireproof
