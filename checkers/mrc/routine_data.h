#pragma once

#include "checkers/mrc/observed_packet.h"
#include "harness/spec/mrc.h"
#include "harness/spec/roce.h"

namespace wireproof {

/// Takes the packets that make up most of a live connection, and that plainly meet every rule.
/// Such a packet is the first transmission of a WRITE Middle, has a PacketShape that meets the
/// rules which a shape decides, and fits its neighbours. It never blames a packet: whatever it does
/// not take goes through data_rules.cpp, and the findings are the same either way.
class RoutineData {
 public:
  /// Is shown a data packet after its rules. If it met those that its shape decides, later packets
  /// of its flow with that shape may be taken.
  static void learn_from(const ObservedMrcPacket& packet) {
    const auto& view = packet.view;
    const bool is_lawful = view.udp_checksum == 0 && view.length_fault == nullptr &&
                           view.payload_size == packet.flow.pmtu && view.payload_size != 0;
    if (view.is(MrcOpcode::write_middle) && !view.retransmit && packet.facts.live && is_lawful)
      packet.flow.routine_shape = view.shape;
  }

  /// Is given a packet with the flow's `routine_shape`, which is not trimmed.
  /// Returns whether it has put the packet into the flow's records.
  bool take(MrcFlow& flow, const MrcView& view, std::size_t frame, Time time, RuleBook& book) {
    if (is_ipv4(view.inner) && !ipv4_checksum_ok(view.inner)) return false;
    if (flow.refused != never || view.psn == flow.judged_from) return false;
    std::optional<PsnRecord::Icrcs> icrcs;
    if (!view.is_short && !icrcs.emplace(view).fit_payload_of(view)) return false;
    auto* record = record_for(flow, view.psn, book);
    if (record == nullptr || record->was_sent() || record->trouble) return false;
    const DataFields data(view);
    const auto* before = data_of(flow, view.psn + -1);
    const auto* after = data_of(flow, view.psn + 1);
    if (data.reth.length <= data.payload_size) return false;
    if (before != nullptr && !is_next_middle(*before, data)) return false;
    if (after != nullptr && !is_next_middle(data, *after)) return false;

    ++packets_;
    if (is_ipv4(view.inner)) ++over_ipv4_;
    if (before != nullptr) ++neighbours_;
    if (after != nullptr) ++neighbours_;
    if (icrcs) {
      ++with_icrc_;
      record->icrcs = *icrcs;
    }
    record->data.emplace(view);
    record->add_transmission(view, frame, time);
    ++flow.packets;
    flow.note_sent(view.psn);
    flow.note_whole(view.psn, record->udp_length);
    return true;
  }

  /// Records the checks that the packets have passed. Call it once, at the end.
  void count_checks(RuleBook& book) const {
    const auto met = [&](const Requirement& rule, std::uint64_t times) {
      if (times != 0) book.met(rule, times);
    };
    met(mrc::valid_icrc, with_icrc_);
    met(roce::ipv4_checksum, over_ipv4_);
    met(mrc::no_udp_checksum, packets_);
    met(mrc::known_packets, packets_);
    met(mrc::full_packets, packets_);
    // The length is checked in each packet, and the opcode and the RETH against each neighbour.
    met(mrc::reth_in_each, packets_ + 2 * neighbours_);
    met(mrc::meth_in_each, neighbours_);
  }

 private:
  static const DataFields* data_of(MrcFlow& flow, Psn psn) {
    const auto* record = flow.records.find(psn);
    return record != nullptr && record->data ? &*record->data : nullptr;
  }
  /// Returns whether `second` is a Middle, and the packet after `first` in one message.
  static bool is_next_middle(const DataFields& first, const DataFields& second) {
    return !ends_message(first.opcode) && second.opcode == MrcOpcode::write_middle &&
           second.msn == first.msn && second.reth == first.next_reth();
  }

  std::uint64_t packets_ = 0;
  std::uint64_t over_ipv4_ = 0;
  std::uint64_t with_icrc_ = 0;
  std::uint64_t neighbours_ = 0;
};

}  // namespace wireproof
