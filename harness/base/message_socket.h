#pragma once

#include <deque>
#include <optional>
#include <string>

#include "harness/base/files.h"
#include "harness/base/time.h"

namespace wireproof {

/// Carries whole messages of any size over one end of a stream socket, and never blocks. So both
/// ends can send much at once.
class MessageSocket {
 public:
  struct Message {
    std::uint64_t label = 0;
    std::string bytes;
  };

  /// It takes over the descriptor.
  explicit MessageSocket(int socket) : socket_(socket, "make a socket") {}

  void send(Message message);
  /// Goes on sending, and returns the next message if all of it has come.
  std::optional<Message> receive();
  /// Sleeps until something comes, or for `longest`.
  void wait(Duration longest) const;

  bool has_unsent() const { return !unsent_.empty(); }
  /// Returns whether the other end is closed, and all that it sent has been received.
  bool is_closed() const { return is_closed_; }

 private:
  void flush();
  /// Reads on until `part` is full, and returns whether it is.
  bool fill(std::string& part, std::size_t& filled);

  /// A message starts with its label and its length, of 8 bytes each.
  static constexpr std::size_t header_size = 16;

  Descriptor socket_;
  std::deque<std::string> unsent_;
  std::size_t sent_of_first_ = 0;
  std::string header_ = std::string(header_size, '\0');
  std::size_t header_filled_ = 0;
  std::string body_;
  std::size_t body_filled_ = 0;
  bool is_closed_ = false;
};

}  // namespace wireproof
