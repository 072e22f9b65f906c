#pragma once

#include <cstdint>
#include <string>

namespace wireproof {

/// The Linux interface under a DPDK virtual device, which knows what the device hides: the
/// carrier, the MTU, and frames that found the ring full.
class KernelInterface {
 public:
  struct State {
    bool carrier = false;
    std::uint32_t received = 0;  ///< these wrap
    std::uint32_t sent = 0;
  };

  /// Raises the MTU to at least `mtu` until destroyed. Throws TesterError.
  KernelInterface(std::string name, int mtu);
  KernelInterface(const KernelInterface&) = delete;
  KernelInterface& operator=(const KernelInterface&) = delete;
  ~KernelInterface();

  /// All zero if the interface has gone.
  State state() const;

 private:
  std::string name_;
  int mtu_to_restore_ = 0;
};

}  // namespace wireproof
