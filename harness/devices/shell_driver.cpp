#include "harness/devices/shell_driver.h"

#include <fmt/core.h>

#include "harness/base/process.h"

namespace wireproof {
namespace {

constexpr int status_unavailable = 69;  // EX_UNAVAILABLE
/// Above this the shell was killed, or ssh lost its connection.
constexpr int status_of_signal = 128;

/// A command outlives a run that is killed. The supervisor then still ends it at its timeout, and
/// writes its status to the receipt. The command itself does not get the receipt, since a daemon
/// that it starts would keep that locked.
std::vector<std::string> supervised(const std::vector<std::string>& shell, const Call& call) {
  if (call.receipt < 0) return shell;
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(call.timeout).count() + 1;
  constexpr const char* script = R"(("$@") 3>&-; status=$?; echo $status >&3; exit $status)";
  std::vector<std::string> words{"timeout", "-s", "KILL", std::to_string(seconds),
                                 "/bin/sh", "-c", script, "wireproof"};
  words.insert(words.end(), shell.begin(), shell.end());
  return words;
}

class ShellReply final : public Reply {
 public:
  ShellReply(const std::vector<std::string>& shell, const std::string& script, const Call& call)
      : input_(script),
        child_(supervised(shell, call), input_.fd(), output_.fd(), errors_.fd(), call.receipt) {}

  bool ready() override { return child_.ended(); }
  std::string text() override {
    const ProcessResult result{child_.status(), false, output_.text(), errors_.text()};
    if (result.ok()) return result.output;
    if (result.status == status_unavailable) throw Declined(result.describe());
    if (result.status > status_of_signal) throw Disconnected(result.describe());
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
    // A shell that traces or echoes its input is told to stop before it reads the secrets. The
    // braces make it read the whole script before a command in it can eat the rest.
    const auto script = fmt::format("set -e +vx\n{}{}{{\n{}\n{}\n}} </dev/null\n", exports_,
                                    assignments(call), scripts_.prelude, body(call));
    return std::make_unique<ShellReply>(scripts_.shell, script, call);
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
