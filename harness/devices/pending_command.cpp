#include "harness/devices/pending_command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

#include "harness/base/errors.h"
#include "harness/base/secrets.h"

namespace wireproof {
namespace {

using Milliseconds = std::chrono::milliseconds;

/// A shell gives a status above this to a command that was killed, and ssh to a lost connection.
constexpr int highest_own_status = 128;

struct Receipt {
  std::string command;
  std::int64_t sent = 0;     ///< in milliseconds since 1970
  std::int64_t longest = 0;  ///< in milliseconds
  std::optional<int> status;
};

std::optional<Receipt> read_receipt(const std::string& path) {
  std::ifstream file(path);
  Receipt receipt;
  if (!(file >> receipt.command >> receipt.sent >> receipt.longest)) return std::nullopt;
  if (int status = 0; file >> status) receipt.status = status;
  return receipt;
}

std::int64_t wall_clock() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<Milliseconds>(now).count();
}

/// A restart and a power cut are not among these, since a rollback needs one.
bool is_never_part_of_an_undo(const std::string& command) {
  constexpr std::array commands{"link-down", "black-hole-on", "install", "activate"};
  return std::ranges::count(commands, command) != 0 || command.starts_with("apply-");
}

bool is_locked(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(file);
  return locked;
}

}  // namespace

void PendingCommand::keep_in(std::string path, Time now) {
  path_ = std::move(path);
  const auto receipt = read_receipt(path_);
  if (!receipt) return;
  command_ = receipt->command;
  const auto passed = std::max<std::int64_t>(wall_clock() - receipt->sent, 0);
  acts_until_ = now + Milliseconds(std::max<std::int64_t>(receipt->longest - passed, 0));
}

int PendingCommand::begin(const std::string& command, Time now, Duration longest) {
  end();
  command_ = command;
  acts_until_ = now + longest;
  if (path_.empty()) return -1;
  const auto line = fmt::format("{} {} {}\n", command, wall_clock(),
                                std::chrono::ceil<Milliseconds>(longest).count());
  try {
    write_file_durably(path_, line);
    constexpr int flags = O_WRONLY | O_APPEND | O_CLOEXEC;
    receipt_ = std::make_unique<Descriptor>(open(path_.c_str(), flags), "open " + path_);
    check_call(flock(receipt_->get(), LOCK_EX), "lock " + path_);
    return receipt_->get();
  } catch (const TesterError& error) {
    receipt_.reset();
    if (is_never_part_of_an_undo(command)) {
      end();
      throw TesterError(
          fmt::format("'{}' is not sent without a receipt: {}", command, error.what()));
    }
    fmt::print(stderr, "'{}' has no receipt, so after a kill 'restore' cannot wait for it: {}\n",
               command, without_secrets(error.what()));
    return -1;
  }
}

void PendingCommand::end() {
  command_.clear();
  receipt_.reset();
  if (!path_.empty()) unlink(path_.c_str());
}

PendingCommand::State PendingCommand::state() {
  receipt_.reset();
  if (command_.empty()) return State::ended;
  if (is_locked(path_)) return State::running;
  const auto receipt = read_receipt(path_);
  const bool answered = receipt && receipt->status && *receipt->status <= highest_own_status;
  return answered ? State::ended : State::cut_off;
}

}  // namespace wireproof
