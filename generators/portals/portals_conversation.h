#pragma once

#include "generators/portals/portals_link.h"
#include "generators/portals/portals_target.h"

namespace wireproof {

/// One process's end of its exchange with another: it makes requests, and serves the other's from
/// `target`. It does no I/O.
class PortalsConversation {
 public:
  struct Answer {
    PtlRequest request;
    PtlResponse response;
    Buffer data;
  };

  PortalsConversation(PortalsTarget& target, PortalsLink own_link)
      : link(std::move(own_link)), target_(target) {}

  PortalsLink link;
  std::vector<Answer> answers;

  /// It sets the serial. The cookie is the caller's.
  void request(PtlRequest request, Bytes data);
  /// A UDP payload.
  void receive(Bytes payload, Time now);

 private:
  /// Returns false if more of the message is to come.
  bool take_message();

  PortalsTarget& target_;
  std::uint32_t serial_ = 0;
  std::map<std::uint32_t, PtlRequest> unanswered_;
  Buffer message_;
};

}  // namespace wireproof
