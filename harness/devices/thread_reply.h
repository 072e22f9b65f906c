#pragma once

#include <functional>
#include <future>
#include <thread>

#include "harness/devices/driver.h"

namespace wireproof {

/// A call into a library that blocks, made on a thread of its own. The work must end soon after a
/// stop is requested.
class ThreadReply final : public Reply {
 public:
  explicit ThreadReply(std::function<std::string(std::stop_token)> work) {
    std::packaged_task<std::string(std::stop_token)> task(std::move(work));
    answer_ = task.get_future();
    thread_ = std::jthread(std::move(task));
  }

  bool ready() override {
    return answer_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  std::string text() override { return answer_.get(); }

 private:
  std::future<std::string> answer_;
  std::jthread thread_;
};

}  // namespace wireproof
