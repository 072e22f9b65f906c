#pragma once

#include "engine/core/attempt.h"
#include "engine/dialogue/nic_site.h"

namespace wireproof {

/// What one NIC sends to another in one transfer.
struct PairMessages {
  Verb verb = Verb::write;
  std::uint32_t count = 1;
  std::uint32_t size = 0;
  /// It is the size of each receive buffer. A WRITE with immediate data needs none.
  std::uint32_t receive_size = 0;
  std::uint32_t seed = 1;  ///< It chooses the pattern of the data.
  /// The connection carries at most this many transfers, each in a part of the memory of its own.
  std::uint32_t most_transfers = 1;
};

/// What went wrong in a transfer.
struct TransferFault {
  std::string text;
  Basis basis = Basis::exchange;
};

/// What a finding expects of every transfer.
inline constexpr const char* whole_transfer =
    "every message completes once and in order, with the right data";

/// A queue pair on each of two NICs, for RoCE or MRC. The caller connects the two and posts the
/// work, and this class checks the completions and the memory.
class PairConnection {
 public:
  /// Creates both queue pairs. They last until `owner` destroys them.
  PairConnection(OwnedQueuePairs& owner, Nic& requester, Nic& responder,
                 const PairMessages& messages);

  const QpHandle& requester() const { return requester_.qp; }
  const QpHandle& responder() const { return responder_.qp; }

  /// These return the present transfer's work for the responder and for the requester.
  Work receives() const;
  Work requests() const;
  /// Returns how many messages the earlier transfers had.
  std::uint32_t first_message() const { return transfer_ * messages_.count; }
  /// Moves on to the next transfer, once the present one has finished.
  void next_transfer();

  /// Polls the hosts, and returns whether the transfer has no more completions to come.
  bool has_finished();
  /// Returns the first thing that is wrong with the completions so far, or with the memory.
  std::optional<TransferFault> fault() const;

 private:
  struct End {
    Nic* host = nullptr;
    QpHandle qp;
    std::vector<Completion> completions;  ///< These are of the present transfer.
  };

  bool has_all_completions(End& end) const;
  std::optional<TransferFault> fault_in_completions(const End& end, const char* work) const;
  std::optional<TransferFault> fault_in_atomics() const;
  std::optional<TransferFault> fault_in_data() const;

  PairMessages messages_;
  End requester_;
  End responder_;
  std::uint32_t transfer_ = 0;
};

/// Waits until every connection's transfer has finished, or for `timeout`. Throws Inconclusive if
/// the time that the tester lost meanwhile can explain why one has not.
void await_transfers(Attempt& attempt, const std::vector<PairConnection*>& connections,
                     Duration timeout);

}  // namespace wireproof
