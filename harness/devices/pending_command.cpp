#include "harness/devices/pending_command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "harness/base/errors.h"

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
    constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC;
    receipt_ = std::make_unique<Descriptor>(open(path_.c_str(), flags, 0666), "open " + path_);
    check_call(flock(receipt_->get(), LOCK_EX | LOCK_NB), "lock " + path_);
    check_call(write(receipt_->get(), line.data(), line.size()), "write " + path_);
    return receipt_->get();
  } catch (const TesterError&) {
    receipt_.reset();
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
