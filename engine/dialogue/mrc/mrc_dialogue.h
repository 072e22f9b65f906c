#pragma once

#include <deque>

#include "engine/core/suite.h"
#include "engine/dialogue/mrc/declared_headers.h"
#include "engine/dialogue/mrc/mrc_settings.h"
#include "generators/mrc/mrc_peer.h"
#include "harness/spec/mrc.h"

namespace wireproof {

/// The tester's end of one connection: what has come from the NIC, and what becomes of it.
struct MrcTesterEnd {
  std::deque<ReceivedMrc> feedback;  ///< These answer the tester's own requests and probes.
  std::deque<ReceivedMrc> data;
  std::deque<ReceivedMrc> probes;  ///< These are reliability probes and EV probes.

  /// It may change each of the NIC's requests on its way to the tester's responder, or return
  /// false to withhold it. The request has already been added to `data` or `probes`.
  std::function<bool(MrcDatagram&)> request_filter;
  /// It does the same for each answer of the tester's responder on its way to the NIC.
  std::function<bool(MrcDatagram&)> answer_filter;

  /// A request that was withheld. The tester's responder gets it at `release_time`.
  std::optional<MrcDatagram> delayed;
  Time release_time = never;
};

/// How a switch would trim a packet (MRC 1.0 §7.5.3).
struct MrcTrim {
  std::size_t size = SIZE_MAX;  ///< This much of the IP packet is left.
  std::uint8_t dscp = 0;
  bool keeps_length = false;  ///< The IP length is left as it was.
};

/// The fixture of mrc/responder and mrc/requester, in which the tester is an MRC NIC's peer on each
/// of its planes. The tester's own responder answers the NIC whenever the case waits.
class MrcDialogue final : public NicSession {
 public:
  using Settings = MrcCaseSettings;
  struct Needs {
    bool srv6 = false;  ///< The case runs on the NIC whose EV profile has the mode srv6.
  };
  static Settings read_settings(SettingsTable& table) { return read_mrc_settings(table); }
  static CasePlan plan(const Rig& rig, const Settings& settings, const Needs& needs);

  MrcDialogue(Attempt& its_attempt, const Settings& its_settings, const Needs& needs);
  /// Finds the NIC's UDP port, and how it reads the disputed points. Throws Inconclusive.
  void warm_up();
  void conclude();

  Settings settings;
  const MrcConfig& config;
  MrcPeer peer;
  std::map<std::uint32_t, MrcTesterEnd> tester_ends;  ///< The key is the tester's queue pair.

  bool offers(const std::string& capability) const {
    return config.capabilities.contains(capability);
  }
  bool has_agent() const { return !config.fixed; }
  /// Returns the IP versions that the NIC can use with its EV profile. Throws Unsupported.
  std::vector<IpVersion> versions() const;
  /// Runs `script` as a part of the case for each of those versions.
  void for_each_version(const std::function<void(IpVersion)>& script);

  /// Returns the readings of the disputed points by which the tester speaks.
  const MrcReadings& readings() const { return peer.profile.readings; }
  /// Records for the report that the NIC has shown reading B of a point, or reading A.
  void infer(Disputed point, bool is_reading_b) { inferred_[point] = is_reading_b; }

  /// Throws Inconclusive if the tester has been late enough to run out the NIC's timers. A case
  /// calls it before a pass or a skip that such timeouts could have brought about.
  void need_punctual_tester() const;
  /// Does as `need`, for a trait that the case has read from the NIC's traffic.
  void need_seen(bool present, const std::string& what) const;

  /// Returns the frame that carries a packet to the NIC.
  Buffer frame_of(MrcDatagram packet, const std::optional<MrcTrim>& trim = {}) const;
  /// Sends a packet on its plane without waiting, so a filter may call it.
  Timestamp send_packet(const MrcDatagram& packet) { return send(packet.plane, frame_of(packet)); }
  /// Hands the tester's responder the request that was delayed, if there is one.
  void release_delayed(MrcTesterEnd& end);

 private:
  void receive(std::size_t plane, const RxFrame& frame) override;
  Time transmit() override;
  bool keep(MrcTesterEnd& end, const ReceivedMrc& packet);
  bool answers_on(std::uint16_t udp_port);
  void note_readings();

  DeclaredHeaders declared_headers_;
  MrcReadings inferred_;
  std::uint16_t control_p_key_ = MrcHeaders().p_key;
};

using MrcSuite = Suite<MrcDialogue>;

}  // namespace wireproof
