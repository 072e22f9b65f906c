#include "harness/base/message_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

namespace wireproof {
namespace {

using LabelAndLength = std::array<std::uint64_t, 2>;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

void MessageSocket::send(Message message) {
  const LabelAndLength header{message.label, message.bytes.size()};
  message.bytes.insert(0, reinterpret_cast<const char*>(header.data()), header_size);
  unsent_.push_back(std::move(message.bytes));
  flush();
}

void MessageSocket::flush() {
  while (!unsent_.empty()) {
    const auto rest = std::string_view(unsent_.front()).substr(sent_of_first_);
    const auto sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && would_block()) return;
    // What is for a closed end is dropped, and `receive` finds that it is closed.
    sent_of_first_ += sent < 0 ? rest.size() : static_cast<std::size_t>(sent);
    if (sent_of_first_ != unsent_.front().size()) continue;
    unsent_.pop_front();
    sent_of_first_ = 0;
  }
}

bool MessageSocket::fill(std::string& part, std::size_t& filled) {
  while (filled < part.size()) {
    const auto count = recv(socket_.get(), &part[filled], part.size() - filled, MSG_DONTWAIT);
    if (count <= 0) {
      is_closed_ = count == 0 || !would_block();
      return false;
    }
    filled += static_cast<std::size_t>(count);
  }
  return true;
}

std::optional<MessageSocket::Message> MessageSocket::receive() {
  flush();
  if (!fill(header_, header_filled_)) return std::nullopt;
  LabelAndLength header{};
  std::memcpy(header.data(), header_.data(), header_size);
  const auto [label, length] = header;
  body_.resize(length);
  if (!fill(body_, body_filled_)) return std::nullopt;
  header_filled_ = 0;
  body_filled_ = 0;
  return Message{label, std::exchange(body_, {})};
}

void MessageSocket::wait(Duration longest) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
  const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (longest - seconds).count()};
  pollfd watched{.fd = socket_.get(), .events = POLLIN};
  ppoll(&watched, 1, &timeout, nullptr);
}

}  // namespace wireproof
