#pragma once

#include <map>

#include "harness/results/verdict.h"
#include "harness/wire/burst.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

/// The longest of each kind, in seconds.
struct LossTimes {
  std::optional<Estimate> loss_to_nak;
  std::optional<Estimate> nak_to_resend;
  std::optional<Estimate> recovery;  ///< until the lost packet, or an ACK that covers it, passes

  void merge(const LossTimes& other);
};

/// Times how one connection recovers from the losses that a wire causes, one loss at a time.
class LossTimer {
 public:
  /// `error` is how much of any interval may have been spent in the tester unseen.
  explicit LossTimer(Duration error) : error_(error) {}

  /// Each packet of the connection, as it reaches the wire.
  void add(const RoceHeaders& headers, const RxFrame& frame, bool lost);

  const LossTimes& times() const { return times_; }

 private:
  struct Moment {
    Time time;
    Duration slack{};
  };
  struct Loss {
    RoceHeaders headers;
    Moment moment;
    std::optional<Moment> nak;
  };

  void record(std::optional<Estimate>& longest, const Moment& from, const Moment& to) const;

  Duration error_;
  std::optional<Loss> loss_;
  LossTimes times_;
};

}  // namespace wireproof
