// These rules judge each packet's framing, and a requester's data packets together.

#include <fmt/core.h>

#include <utility>

#include "checkers/mrc/observed_packet.h"
#include "harness/base/count_text.h"
#include "harness/base/units.h"
#include "harness/spec/mrc.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

/// The partition is a P_Key without its membership bit. The default one has all these bits set.
constexpr std::uint16_t partition_bits = 0x7fff;
/// A fabric's or a tap's own copy of a packet follows it closely.
constexpr Duration longest_duplication = 1ms;
/// Taps on several ports do not agree on the time.
constexpr Duration tap_skew = 20us;

/// The same payload after the earlier headers gives the earlier iCRC. So only a resend is read
/// twice.
bool has_same_payload(const MrcView& view, const PsnRecord& record) {
  if (view.is_short || !record.icrcs || view.payload.empty()) return true;
  return record.icrcs->fit_payload_of(view);
}

/// MRC 1.0 §6.2.2.2: each packet but the last carries the PMTU, and its RETH has the message's
/// length.
void check_size(const ObservedMrcPacket& packet) {
  const auto& view = packet.view;
  auto& pmtu = packet.flow.pmtu;
  const auto size = view.payload_size;
  if (pmtu == 0) pmtu = packet.facts.pmtu.value_or(0);
  if (!view.ends() && pmtu == 0 && is_pmtu(size)) pmtu = size;
  const auto most = pmtu != 0 ? pmtu : largest_pmtu;
  bool right = size == pmtu && size != 0;
  if (view.ends()) right = size <= most && (size != 0 || view.begins());
  packet.check(mrc::full_packets, right, [&] {
    return fmt::format("carries {} bytes, where the PMTU is {}", size,
                       pmtu != 0 ? std::to_string(pmtu) : "a power of two");
  });
  const auto length = view.reth.length;
  bool agrees = length > size;
  if (view.ends() && view.begins()) {
    agrees = length == size;
  } else if (view.ends() && pmtu != 0) {
    agrees = agrees && (length - size) % pmtu == 0;
  }
  packet.check(mrc::reth_in_each, agrees, [&] {
    return fmt::format("carries {} bytes, which does not fit its dmalen of {}", size, length);
  });
}

std::string rqmsn_change(const DataFields& earlier, const DataFields& later) {
  return fmt::format("is in a WriteIMM whose rqmsn changes from {} to {}", earlier.rqmsn,
                     later.rqmsn);
}

std::string reth_text(const Reth& reth) {
  return fmt::format("va {:#x}, R_Key {:#x} and dmalen {}", reth.virtual_address, reth.r_key,
                     reth.length);
}

/// MRC 1.0 §6.2.2.2, §6.2.2.4: the RETH and the METH follow from those of the PSN before.
void check_neighbours(const ObservedMrcPacket& packet, const DataFields& first,
                      const DataFields& second, std::size_t other_frame) {
  const bool continues = !ends_message(first.opcode);
  packet.check(
      mrc::reth_in_each, continues != begins_message(second.opcode),
      [continues] {
        return continues ? "lies where a message begins before the one in progress has ended"
                         : "lies where a message goes on after it has ended";
      },
      other_frame);
  const auto step = static_cast<std::uint16_t>(second.msn - first.msn);
  packet.check(
      mrc::meth_in_each, step == (continues ? 0 : 1),
      [&] { return fmt::format("lies where the MSN goes from {} to {}", first.msn, second.msn); },
      other_frame);
  if (!continues) return;
  const auto next = first.next_reth();
  packet.check(
      mrc::reth_in_each, second.reth == next,
      [&] {
        return fmt::format(
            "has a RETH that does not follow from its neighbour's: the later packet has {}, where "
            "{} is due",
            reth_text(second.reth), reth_text(next));
      },
      other_frame);
  if (!carries_immediate(second.opcode)) return;
  packet.check(
      mrc::meth_in_each, first.rqmsn == second.rqmsn, [&] { return rqmsn_change(first, second); },
      other_frame);
}

/// MRC 1.0 §6.2.2.4: rqmsn steps once for each WriteIMM.
void check_immediate_number(const ObservedMrcPacket& packet, const DataFields& data) {
  auto& last = packet.flow.last_immediate;
  const auto messages = last ? static_cast<std::int16_t>(data.msn - last->msn) : 0;
  if (messages > 0) {
    const auto step = static_cast<std::uint16_t>(data.rqmsn - last->rqmsn);
    packet.check(mrc::meth_in_each, step >= 1 && step <= messages, [&] {
      return fmt::format("has rqmsn {}, {} after a WriteIMM with {}", data.rqmsn,
                         count_text(messages, "message"), last->rqmsn);
    });
  }
  if (messages >= 0) last = data;
}

/// Holds a message to its stated length, if all the packets before `last` have come.
void check_whole_message(const ObservedMrcPacket& packet, const DataFields& last) {
  std::size_t size = last.payload_size;
  auto psn = packet.view.psn;
  for (const auto* data = &last; !begins_message(data->opcode); size += data->payload_size) {
    psn = psn + -1;
    const auto* record = packet.flow.records.find(psn);
    if (record == nullptr || !record->data || record->data->msn != last.msn) return;
    data = &*record->data;
    if (carries_immediate(last.opcode) && data->rqmsn != last.rqmsn) {
      packet.broke(mrc::meth_in_each, rqmsn_change(*data, last).c_str(), record->frame);
    }
  }
  packet.check(mrc::reth_in_each, size == last.reth.length, [&] {
    return fmt::format("ends a message of {} bytes, whose dmalen is {}", size, last.reth.length);
  });
}

void check_first_data(const ObservedMrcPacket& packet, const DataFields& data) {
  const auto& view = packet.view;
  check_size(packet);
  if (const auto* before = packet.flow.records.find(view.psn + -1);
      before != nullptr && before->data)
    check_neighbours(packet, *before->data, data, before->frame);
  if (const auto* after = packet.flow.records.find(view.psn + 1); after != nullptr && after->data)
    check_neighbours(packet, data, *after->data, after->frame);
  if (view.ends()) check_whole_message(packet, data);
  if (view.has_immediate()) check_immediate_number(packet, data);
  if (packet.flow.from_start && view.psn == packet.flow.judged_from)
    packet.infer(Disputed::first_msn, view.msn != 1);
}

/// Returns whether a packet without rtx can be the first transmission of a PSN that was seen
/// before.
bool may_be_original(const ObservedMrcPacket& packet, const PsnRecord& record) {
  const auto& view = packet.view;
  const auto sent = record.transmissions();
  // A slow path may bring the first transmission after the second.
  if (std::ranges::all_of(sent, &Transmission::retransmit)) return true;
  // After a NACK, a copy that the network made shows by being trimmed too, or by the true resend.
  const bool may_be_copy =
      !record.nacked || packet.trimmed || std::ranges::any_of(sent, &Transmission::retransmit);
  const auto is_on_its_path = [&](const Transmission& one) {
    return !one.retransmit && one.source_port == view.source_port;
  };
  // A packet that comes again after its timeout is the timer's doing.
  const auto wait = packet.time - record.last_sent;
  const auto timeout = packet.facts.timeout ? mrc_timeout(*packet.facts.timeout) : Duration::max();
  // Of a capture from two taps, the second may show trimmed what the first showed whole.
  const bool is_trim_of_it =
      packet.trimmed && packet.flow.records.is_whole(view.psn) && sent.size() == 1;
  const bool is_soon = is_trim_of_it || (wait < longest_duplication && wait < timeout / 10 * 9);
  return may_be_copy && is_soon && std::ranges::any_of(sent, is_on_its_path);
}

/// MRC 1.0 §7.4.4: a resend has rtx set. §7.4.1: in silence, it waits for the timeout.
[[gnu::noinline]] void check_resend(const ObservedMrcPacket& packet, const PsnRecord& record) {
  if (!packet.view.retransmit) {
    if (!may_be_original(packet, record))
      packet.broke(mrc::resend_is_marked, "is a resend without rtx", record.frame);
    return;
  }
  packet.met(mrc::resend_is_marked);
  if (record.nacked) packet.met(mrc::nack_draws_resend);
  if (!packet.facts.timeout || packet.flow.last_feedback >= record.last_sent || !packet.judged)
    return;
  const auto wait = packet.time - record.last_sent;
  const auto timeout = mrc_timeout(*packet.facts.timeout);
  if (wait >= timeout * 9 / 10) {
    packet.met(mrc::waits_for_timeout);
    return;
  }
  packet.warn(
      mrc::waits_for_timeout,
      fmt::format("was resent after {}, with a timeout of {}, unless the capture missed feedback",
                  format_duration(wait), format_duration(timeout)),
      record.frame);
}

/// MRC 1.0 §7.4.4: a resend has the headers and the data of its first transmission.
void check_content(const ObservedMrcPacket& packet, PsnRecord& record) {
  const auto& view = packet.view;
  if (view.headers_cut) return;
  if (!record.data) {
    check_first_data(packet, record.data.emplace(view));
  } else if (*record.data != DataFields(view)) {
    packet.broke(mrc::resend_is_marked, "has other headers than its first transmission",
                 record.frame);
  }
  if (view.is_short || view.payload.empty()) return;
  if (!has_same_payload(view, record)) {
    const char* what = "has another payload than its first transmission";
    if (packet.facts.live) {
      packet.broke(mrc::resend_is_marked, what, record.frame);
    } else {  // In a capture, the application may have changed its buffer.
      packet.warn(mrc::resend_is_marked, what, record.frame);
    }
  }
  if (!packet.trimmed) record.icrcs.emplace(view);
}

/// MRC 1.0 §7.5.4: nothing is sent beyond the PSN window.
void check_window(const ObservedMrcPacket& packet) {
  const auto& flow = packet.flow;
  const auto mpr = std::max(packet.facts.mpr.value_or(0), flow.largest_mpr);
  if (mpr == 0 || !flow.cack || packet.facts.live) return;
  const auto beyond = packet.view.psn - *flow.cack - static_cast<std::int32_t>(mpr * psns_per_mpr);
  if (beyond == 1) packet.infer(Disputed::window_edge, true);
  packet.check_if_complete(mrc::keeps_window, beyond <= 1, [&] {
    return fmt::format("lies {} beyond the window", count_text(beyond, "PSN"));
  });
}

/// Judges the responder's claim to a PSN that turns up only now.
[[gnu::noinline]] void judge_early_ack(const ObservedMrcPacket& packet, const PsnRecord& record) {
  auto& trouble = *record.trouble;
  if (!trouble.early_ack) return;
  auto breach = std::move(*trouble.early_ack);
  trouble.early_ack.reset();
  if (packet.time - trouble.early_ack_time <= tap_skew) return;
  breach.text += fmt::format(", and came only in frame {}", packet.frame);
  breach.frames.push_back(packet.frame);
  if (packet.view.retransmit) {
    // The capture may have missed the first transmission.
    packet.flow.unless_incomplete.push_back({record.claim, breach});
  } else {
    packet.book.broken(*record.claim, Verdict::fail, breach);
  }
}

/// MRC 1.0 §6.2.2.1: a bad iCRC fails. But in a capture, the verdict waits for the resend, and it
/// only warns if that is intact.
[[gnu::noinline]] void judge_bad_icrc(const ObservedMrcPacket& packet, PsnRecord& record) {
  if (!packet.judged || (record.trouble && record.trouble->bad_icrc)) return;
  if (packet.facts.live || ++packet.flow.pending_breaches > most_pending_breaches) {
    packet.broke(mrc::valid_icrc, "has a wrong iCRC");
  } else {
    record.note_trouble().bad_icrc = packet.breach("has a wrong iCRC");
  }
}

/// Takes the intact resend of a packet that may have had a wrong iCRC.
[[gnu::noinline]] void excuse_bad_icrc(const ObservedMrcPacket& packet, PsnTrouble& trouble) {
  if (!trouble.bad_icrc) return;
  trouble.bad_icrc->text += ", and came again intact, so it may have been damaged on its way";
  packet.book.broken(mrc::valid_icrc, Verdict::warn, *trouble.bad_icrc);
  trouble.bad_icrc.reset();
}

}  // namespace

[[gnu::flatten]] void check_framing(const ObservedMrcPacket& packet) {
  const auto& view = packet.view;
  packet.check(mrc::no_udp_checksum, view.udp_checksum == 0,
               [&] { return fmt::format("has the UDP checksum {:#06x}", view.udp_checksum); });
  packet.check(mrc::known_packets, view.is_known() && view.length_fault == nullptr, [&] {
    return view.is_known() ? view.length_fault : "has an opcode that MRC lacks";
  });
  if (view.tunnel)
    packet.check(mrc::one_srh, view.srh_count <= 1,
                 [&] { return fmt::format("has {} SRHs", view.srh_count); });
  if (packet.judged) infer_udp_port(view, packet.readings);
  if (view.is_data() || !view.is_known()) return;
  const bool clear = !view.solicited && !view.mig_req && view.pad_count == 0 && view.version == 0 &&
                     !view.has_timestamp && view.reserved_byte == 0 && view.reserved_bits == 0;
  packet.check(mrc::clean_control, clear,
               [] { return "has a BTH bit set that is 0 in control packets"; });
  // The default P_Key is no special one, whatever a stray request had.
  const auto partition = view.p_key & partition_bits;
  if (view.is_feedback() && view.has_reliability_header() && packet.flow.packets != 0)
    packet.infer(Disputed::control_p_key,
                 partition != (packet.flow.p_key & partition_bits) && partition != partition_bits);
}

bool repeats(const MrcView& view, const PsnRecord& record) {
  if (!record.data || view.headers_cut || *record.data != DataFields(view)) return false;
  return has_same_payload(view, record);
}

[[gnu::flatten]] bool check_data(const ObservedMrcPacket& packet, bool damaged) {
  const auto& view = packet.view;
  auto& flow = packet.flow;
  const auto udp_length = view.udp_length.value();
  if (flow.packets++ == 0) flow.p_key = view.p_key;
  auto* record = record_for(flow, view.psn, packet.book);
  if (record == nullptr) {
    flow.all_bytes += nominal_size(udp_length);
    if (damaged) packet.broke(mrc::valid_icrc, "has a wrong iCRC");
    return true;
  }
  const bool again = record->was_sent();
  flow.note_sent(view.psn);
  check_window(packet);
  if (again) check_resend(packet, *record);
  if (damaged) {
    judge_bad_icrc(packet, *record);
  } else {
    if (record->trouble) excuse_bad_icrc(packet, *record->trouble);
    check_content(packet, *record);
  }
  if (!packet.trimmed) {
    flow.note_whole(view.psn, udp_length);
    if (record->trouble) judge_early_ack(packet, *record);
  }
  record->add_transmission(view, packet.frame, packet.time);
  return again;
}

}  // namespace wireproof
