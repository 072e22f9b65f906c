#include "harness/devices/shell_driver.h"

#include <fmt/core.h>

#include "harness/base/process.h"

namespace wireproof {
namespace {

constexpr int status_unavailable = 69;  // EX_UNAVAILABLE
constexpr int status_of_ssh = 255;

class ShellReply final : public Reply {
 public:
  ShellReply(const std::vector<std::string>& shell, const std::string& script)
      : input_(script), child_(shell, input_.fd(), output_.fd(), errors_.fd()) {}

  bool ready() override { return child_.ended(); }
  std::string text() override {
    const ProcessResult result{child_.status(), false, output_.text(), errors_.text()};
    if (result.ok()) return result.output;
    if (result.status == status_unavailable) throw Declined(result.describe());
    if (result.status == status_of_ssh) throw Disconnected(result.describe());
    throw TesterError(result.describe());
  }

 private:
  MemoryStream input_;
  MemoryStream output_;
  MemoryStream errors_;
  Child child_;
};

class ShellDriver final : public Driver {
 public:
  ShellDriver(const std::string& device, Scripts scripts, std::string interface)
      : scripts_(std::move(scripts)), interface_(std::move(interface)) {
    scripts_.variables["device"] = device;
    for (const auto& [name, source] : scripts_.secrets) {
      exports_ += fmt::format("export {}={}\n", name, shell_quote(read_secret(source)));
    }
  }

  bool has(const Call& call) const override {
    return scripts_.commands.contains(call.command) &&
           (interface_.empty() || interface_ == call.interface());
  }

  std::unique_ptr<Reply> start(const Call& call) override {
    // The braces make the shell read the whole script before a command in it can eat the rest.
    return std::make_unique<ShellReply>(
        scripts_.shell, fmt::format("set -e\n{}{}{{\n{}\n{}\n}} </dev/null\n", exports_,
                                    assignments(call), scripts_.prelude, body(call)));
  }

  std::string describe(const Call& call) const override {
    return fmt::format("through {}\n{}{}", shell_command(scripts_.shell), assignments(call),
                       body(call));
  }

 private:
  /// Names reach a script only as quoted values of its variables.
  std::string assignments(const Call& call) const {
    auto variables = call.variables;
    variables.insert(scripts_.variables.begin(), scripts_.variables.end());
    variables["interface"] = call.interface();
    std::string text;
    for (const auto& [name, value] : variables) text += name + "=" + shell_quote(value) + " ";
    text.back() = '\n';
    return text;
  }

  std::string body(const Call& call) const {
    const auto& script = scripts_.commands.at(call.command);
    if (call.command != "link-counters") return script;
    return fmt::format("for interface in {}; do\necho \"{} $interface\"\n(\n{}\n)\necho\ndone",
                       shell_command(call.interfaces), interface_heading, script);
  }

  Scripts scripts_;
  std::string interface_;
  std::string exports_;
};

}  // namespace

std::unique_ptr<Driver> make_shell_driver(const std::string& device, Scripts scripts,
                                          const std::string& interface) {
  return std::make_unique<ShellDriver>(device, std::move(scripts), interface);
}

}  // namespace wireproof
