#include "harness/devices/fixed_nic.h"

#include <fmt/core.h>

#include "harness/base/process.h"

namespace wireproof {
namespace {

class FixedNic final : public Nic {
 public:
  FixedNic(const DeviceConfig& device, Loop& loop)
      : name_(device.name), fixed_(device.nic.value().mrc.value().fixed.value()), loop_(loop) {}

  NicInfo info() override {
    return {
        .device = "an endpoint with no agent", .firmware = "unknown", .host = "a host of its own"};
  }
  Counters counters() override { return {}; }

  QpHandle create(const QpShape& shape) override {
    if (in_use_) lacks("a second queue pair");
    if (shape.memory > fixed_.memory || !shape.remote_write) lacks("other memory");
    in_use_ = true;
    return fixed_.handle;
  }
  std::uint32_t connect(const QpRoute& /*route*/, const QpSettings& /*settings*/) override {
    lacks("RoCE");
  }
  void connect_mrc(const QpRoute& /*route*/, const MrcSettings& /*settings*/,
                   bool will_send) override {
    if ((will_send ? fixed_.send : fixed_.start).empty())
      lacks(will_send ? "a 'send' command" : "a 'start' command");
    if (will_send) return;
    run(fixed_.start);
    if (!loop_.run_for([&] { return running_->child.ended(); }, fixed_.start_time)) return;
    const ProcessResult result{running_->child.status(), false, "", running_->output.text()};
    throw TesterError(name_ + ": 'start' " + result.describe());
  }
  void destroy(std::uint32_t /*qp*/) override {
    running_.reset();
    in_use_ = false;
  }

  void post(const std::vector<Work>& work) override {
    if (work.front().verb == Verb::receive) return;  // it is to post its own
    if (running_ || work.size() != 1) lacks("more than one kind of work on a connection");
    const auto& one = work.front();
    auto command = fixed_.send;
    command.insert(
        command.begin(),
        {"env",
         fmt::format("WIREPROOF_VERB={}", has_immediate(one.verb) ? "write-immediate" : "write"),
         fmt::format("WIREPROOF_SIZE={}", one.size), fmt::format("WIREPROOF_COUNT={}", one.count),
         fmt::format("WIREPROOF_ADDRESS={:#x}", one.remote_address),
         fmt::format("WIREPROOF_R_KEY={:#x}", one.r_key)});
    run(command);
    loop_.sleep(fixed_.start_time);
  }
  std::vector<Completion> poll(std::uint32_t /*qp*/) override { lacks("completions"); }
  Buffer read(const MemoryRange& /*range*/) override { lacks("its memory"); }
  std::size_t compare(const MemoryRange& /*range*/, std::uint32_t /*seed*/) override {
    lacks("its memory");
  }

 private:
  struct Running {
    explicit Running(const std::vector<std::string>& command)
        : input(""), child(command, input.fd(), output.fd(), output.fd()) {}
    MemoryStream input;
    MemoryStream output;
    Child child;
  };

  void run(const std::vector<std::string>& command) {
    running_ = std::make_unique<Running>(command);
  }
  [[noreturn]] void lacks(const std::string& what) const {
    throw Unsupported(fmt::format("it needs {}, and {} has no agent", what, name_));
  }

  std::string name_;
  FixedEndpoint fixed_;
  Loop& loop_;
  bool in_use_ = false;
  std::unique_ptr<Running> running_;
};

}  // namespace

std::unique_ptr<Nic> make_fixed_nic(const DeviceConfig& device, Loop& loop) {
  return std::make_unique<FixedNic>(device, loop);
}

}  // namespace wireproof
