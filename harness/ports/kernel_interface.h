#pragma once

#include <cstdint>
#include <string>

namespace wireproof {

/// The Linux interface under a DPDK virtual device, which knows what the device hides: the
/// carrier, and frames that found the ring full.
class KernelInterface {
 public:
  struct State {
    bool carrier = false;
    std::uint32_t received = 0;  ///< these wrap
    std::uint32_t sent = 0;
  };

  explicit KernelInterface(std::string name) : name_(std::move(name)) {}

  /// All zero if the interface has gone.
  State state() const;

 private:
  std::string name_;
};

}  // namespace wireproof
