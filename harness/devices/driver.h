#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "harness/base/errors.h"
#include "harness/base/time.h"

namespace wireproof {

/// A command of yang/wireproof-profile.yang, or power-off, power-on or power-state.
struct Call {
  std::string command;
  std::vector<std::string> interfaces;  ///< only link-counters takes several
  std::map<std::string, std::string> variables;
  /// Device sets these for a command that changes it. A driver whose commands can outlive this
  /// process hands them the receipt of PendingCommand, and has them ended after the timeout.
  int receipt = -1;
  Duration timeout{};

  std::string interface() const { return interfaces.empty() ? "" : interfaces.front(); }
};

/// In the answer to link-counters, this word and an interface's name head its counters.
inline constexpr const char* interface_heading = "interface";

/// The device says that it cannot do this.
struct Declined : TesterError {
  using TesterError::TesterError;
};

/// The connection was refused or lost, so the command may or may not have acted.
struct Disconnected : TesterError {
  using TesterError::TesterError;
};

/// A call under way. Destroying it abandons the call.
class Reply {
 public:
  virtual ~Reply() = default;
  /// Never blocks.
  virtual bool ready() = 0;
  /// What the command printed. Throws TesterError if it failed.
  virtual std::string text() = 0;
};

class KnownReply final : public Reply {
 public:
  explicit KnownReply(std::string text) : text_(std::move(text)) {}
  bool ready() override { return true; }
  std::string text() override { return text_; }

 private:
  std::string text_;
};

/// One way to reach a device: a shell, NETCONF, Redfish or a model.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual bool has(const Call& call) const = 0;
  virtual std::unique_ptr<Reply> start(const Call& call) = 0;
  /// What `start` would do, with no secret in it.
  virtual std::string describe(const Call& call) const = 0;
};

}  // namespace wireproof
