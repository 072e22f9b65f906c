#pragma once

#include <optional>
#include <string>

namespace wireproof {

/// The processes of one run on several tester hosts. Process 0 leads, and the others help.
class Crew {
 public:
  virtual ~Crew() = default;
  virtual std::size_t size() const = 0;
  virtual bool leads() const = 0;
  virtual void tell(std::size_t process, const std::string& text) = 0;
  /// Never blocks.
  virtual std::optional<std::string> hear(std::size_t process) = 0;

  /// A process has stopped answering, so there can be no orderly end.
  bool is_broken = false;
};

/// What the leader says last.
inline constexpr const char* crew_dismissal = "end";

}  // namespace wireproof
