#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace wireproof {

enum class Capability { link_state, link_control, link_counters, black_hole, restart };

/// Control of one switch. Each call waits in the loop, can take seconds, and throws TesterError
/// if the device cannot be reached or refuses. That a call returned proves no effect.
class Device {
 public:
  virtual ~Device() = default;

  /// What it lacks for `capability`, for a message; nothing if it has it.
  virtual std::optional<std::string> lacks(Capability capability) const = 0;

  virtual void set_link(const std::string& interface, bool up) = 0;
  virtual bool link_up(const std::string& interface) = 0;
  /// Around a link-down, at both ends: for a device that forgets routes when a link goes down.
  virtual void save_link(const std::string& /*interface*/) {}
  virtual void restore_link(const std::string& /*interface*/) {}
  /// Sent plus received.
  virtual std::uint64_t link_packets(const std::string& interface) = 0;

  virtual void set_black_hole(const std::string& interface, bool on) = 0;
  virtual bool black_holed(const std::string& interface) = 0;

  virtual void restart() = 0;
  /// Text that only a restart changes.
  virtual std::string boot_id() = 0;
};

}  // namespace wireproof
