#pragma once

#include <memory>
#include <optional>
#include <string>

#include "harness/base/files.h"
#include "harness/base/process.h"

namespace wireproof {

/// Lines of text to and from an agent, over a command's standard streams or a serial port.
/// Nothing blocks. Each call throws TesterError if the channel is broken.
class LineChannel {
 public:
  explicit LineChannel(const std::vector<std::string>& command);
  LineChannel(const std::string& serial_port, std::uint32_t baud);

  void send(const std::string& line) { outgoing_ += line + '\n'; }
  /// Moves what it can both ways, and returns the next whole line.
  std::optional<std::string> poll();

 private:
  [[noreturn]] void broken(const std::string& how) const;

  std::unique_ptr<MemoryStream> errors_;
  std::unique_ptr<Child> child_;
  std::unique_ptr<Descriptor> link_;  ///< closed first, which tells the agent to end
  std::string outgoing_;
  std::string incoming_;
};

}  // namespace wireproof
