#pragma once

#include "engine/core/settings_table.h"
#include "harness/wire/mrc/mrc_readings.h"

namespace wireproof {

/// The settings of the cases under mrc/responder, mrc/requester and mrc/pair.
struct MrcCaseSettings {
  Duration reply_timeout{};     ///< A case waits this long for a packet that is due.
  Duration quiet_time{};        ///< A case waits this long to be sure that no packet comes.
  Duration recovery_timeout{};  ///< A case waits this long for a path to be used again.
  std::uint32_t timeout = 0;    ///< It is the exponent for cases that need the timer to run out.
  Limit max_needless_resends;

  /// MRC 1.0 §9.3.1 says when an entropy value (EV) is avoided, but not by how much. So these
  /// limits are the operator's. Each is in percent of the packets that the EV carried before.
  Limit max_congested_share;
  Limit min_last_hop_share;
  Limit min_recovered_share;
  Limit max_bad_path_share;
  /// MRC 1.0 table 8-1 asks for a multiplicative decrease, and gives no factor. This limit is in
  /// percent of the window before the congestion.
  Limit max_congested_window;

  /// The tester takes these readings where the NIC's traffic does not show its own.
  MrcReadings readings;
};

/// Declares the settings in `table`, and returns their values. Throws InputError.
MrcCaseSettings read_mrc_settings(SettingsTable& table);

}  // namespace wireproof
