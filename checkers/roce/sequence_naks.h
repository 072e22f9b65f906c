#pragma once

#include <optional>
#include <vector>

#include "harness/base/time.h"
#include "harness/wire/roce/aeth.h"
#include "harness/wire/roce/roce.h"

namespace wireproof {

/// A repeat of a response within this time may be a copy that a mirror or the network made.
inline constexpr Duration copy_window = 200us;

/// Tells whether a responder may send a sequence NAK again for one gap.
///
/// IBTA C9-114: after a sequence NAK for PSN P, the responder drops later requests in silence. The
/// silence ends when P arrives, and on one reading when a duplicate does. So each time that the
/// requester goes back to P or before it, one more NAK for P is legal. A request past P allows
/// none, whether it is new or resent.
class SequenceNaks {
 public:
  struct Nak {
    Psn psn;
    std::size_t frame = 0;
    Time time;
    std::uint32_t msn = 0;
    std::uint32_t icrc = 0;  ///< It is 0 if the capture cut it off.
  };

  /// Holds what the tap has seen of the requests, at the time of a NAK.
  struct Requests {
    Psn highest;
    std::uint32_t run = 0;  ///< It changes whenever a new request leaves a PSN out.
    unsigned resent = 0;    ///< It counts the resent requests since the last progress.
  };

  enum class Judgement {
    first,            ///< It is the first NAK for its gap.
    allowed,          ///< It is a copy, or a duplicate or resent request allows it.
    maybe_reordered,  ///< It is legal only if resent requests were reordered past the tap.
    maybe_missed,     ///< It is legal only if the capture missed or copied a packet.
    forbidden,
  };

  /// Takes a request whose PSN is not past `highest`. `continues` says that the request before it
  /// was resent too, and had no higher PSN.
  void add_resend(Psn psn, Psn highest, bool continues);
  /// Notes that the tap shows some packets of this connection more than once.
  void note_copy() { tap_makes_copies_ = true; }
  /// An RNR NAK shows that the expected PSN arrived, so the next sequence NAK is a first one.
  void add_rnr_nak(Psn psn);
  /// Judges a NAK for a PSN that is not acknowledged. `live` says that the tap misses nothing.
  Judgement add(const Nak& nak, const Requests& requests, bool live);

  /// Returns the frame of the first NAK for the latest gap.
  std::size_t first_frame() const { return gap_ ? gap_->first_frame : 0; }

 private:
  /// Describes a series of resent requests with rising PSNs.
  struct Rewind {
    Psn first;
    Psn last;
    Psn highest;            ///< The requester had got this far before it went back.
    std::int32_t naks = 0;  ///< So many repeated NAKs have been put down to it.
  };
  struct Gap {
    std::size_t first_frame = 0;
    std::uint32_t run = 0;
    Nak latest;
    bool latest_was_copied = false;
    std::int64_t naks = 1;  ///< It leaves copies out.
  };

  bool may_be_copy(const Nak& nak) const;
  std::optional<Judgement> explain_by_rewind(Psn expected, bool live);

  std::vector<Rewind> rewinds_;
  std::optional<Gap> gap_;
  unsigned unexplained_naks_ = 0;
  bool tap_makes_copies_ = false;
};

}  // namespace wireproof
