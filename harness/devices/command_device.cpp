#include "harness/devices/command_device.h"

#include <fmt/core.h>

#include <charconv>

#include "harness/base/process.h"

namespace wireproof {
namespace {

std::vector<std::string> commands_for(Capability capability) {
  switch (capability) {
    case Capability::link_state:
      return {"link-state"};
    case Capability::link_control:
      return {"link-down", "link-up", "link-state"};
    case Capability::link_counters:
      return {"link-packets"};
    case Capability::black_hole:
      return {"black-hole-on", "black-hole-off", "black-hole-state", "link-state"};
    case Capability::restart:
      return {"restart", "boot-id"};
  }
  return {};
}

class CommandDevice final : public Device {
 public:
  CommandDevice(DeviceConfig config, Loop& loop) : config_(std::move(config)), loop_(loop) {}

  std::optional<std::string> lacks(Capability capability) const override {
    for (const auto& command : commands_for(capability)) {
      if (!config_.commands.contains(command)) return fmt::format("a '{}' command", command);
    }
    return std::nullopt;
  }

  void set_link(const std::string& interface, bool up) override {
    run(up ? "link-up" : "link-down", interface);
  }
  bool link_up(const std::string& interface) override {
    return ask("link-state", interface, "up", "down");
  }
  void save_link(const std::string& interface) override {
    if (config_.commands.contains("link-save")) run("link-save", interface);
  }
  void restore_link(const std::string& interface) override {
    if (config_.commands.contains("link-restore")) run("link-restore", interface);
  }
  std::uint64_t link_packets(const std::string& interface) override {
    const auto text = run("link-packets", interface);
    std::uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc{} || *end != '\0')
      unexpected("link-packets", text, "a number for " + interface);
    return count;
  }

  void set_black_hole(const std::string& interface, bool on) override {
    run(on ? "black-hole-on" : "black-hole-off", interface);
  }
  bool black_holed(const std::string& interface) override {
    return ask("black-hole-state", interface, "on", "off");
  }

  void restart() override {
    // A device that goes down at once takes the connection with it: ssh ends with 255, or hangs.
    const auto result = attempt("restart", "");
    if (!result.timed_out && result.status != 255) require_ok("restart", result);
  }
  std::string boot_id() override {
    auto id = run("boot-id", "");
    if (id.empty()) unexpected("boot-id", id, "some text");
    return id;
  }

 private:
  ProcessResult attempt(const std::string& command, const std::string& interface) {
    // The braces make the shell read the whole script before a command in it can eat the rest.
    const auto script = fmt::format("set -e\ndevice={}\ninterface={}\n{{\n{}\n}} </dev/null\n",
                                    shell_quote(config_.name), shell_quote(interface),
                                    config_.commands.at(command));
    return run_process(loop_, config_.shell, script, config_.command_timeout);
  }

  void require_ok(const std::string& command, const ProcessResult& result) const {
    if (result.ok()) return;
    throw TesterError(fmt::format("{}: '{}' {}", config_.name, command, result.describe()));
  }

  std::string run(const std::string& command, const std::string& interface) {
    const auto result = attempt(command, interface);
    require_ok(command, result);
    return result.output;
  }

  bool ask(const std::string& command, const std::string& interface, const std::string& yes,
           const std::string& no) {
    const auto answer = run(command, interface);
    if (answer != yes && answer != no) unexpected(command, answer, yes + " or " + no);
    return answer == yes;
  }

  [[noreturn]] void unexpected(const std::string& command, const std::string& output,
                               const std::string& expected) const {
    throw TesterError(fmt::format("{}: '{}' printed '{}', not {}", config_.name, command,
                                  output.substr(0, 200), expected));
  }

  DeviceConfig config_;
  Loop& loop_;
};

}  // namespace

std::unique_ptr<Device> make_command_device(const DeviceConfig& config, Loop& loop) {
  return std::make_unique<CommandDevice>(config, loop);
}

}  // namespace wireproof
