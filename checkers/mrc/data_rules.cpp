// What one packet shows of its sender, and what a requester's packets show together.

#include <fmt/core.h>

#include <utility>

#include "checkers/mrc/mrc_flow.h"
#include "harness/spec/mrc.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

constexpr std::size_t kept_transmissions = 8;
/// A fabric's or a tap's own copy of a packet follows it closely.
constexpr Duration longest_duplication = 1ms;
/// Taps on several ports do not agree on the time.
constexpr Duration tap_skew = 20us;

using Data = PsnRecord::Data;

MrcHeaders kind_of(const Data& data) { return {.opcode = data.opcode}; }

void check_size(const MrcSighting& packet) {
  const auto& view = packet.view;
  auto& pmtu = packet.flow.pmtu;
  const auto size = view.payload_size;
  if (!view.ends() && pmtu == 0 && is_pmtu(size)) pmtu = size;
  const auto most = pmtu != 0 ? pmtu : largest_pmtu;
  const bool right =
      !view.ends() ? size == pmtu && size != 0 : size <= most && (size != 0 || view.begins());
  packet.check(mrc::full_packets, right, [&] {
    return fmt::format("carries {} bytes, where the PMTU is {}", size,
                       pmtu != 0 ? std::to_string(pmtu) : "a power of two");
  });
  const auto length = view.reth.length;
  const bool agrees = view.begins() && view.ends() ? length == size
                                                   : length > size && (!view.ends() || pmtu == 0 ||
                                                                       (length - size) % pmtu == 0);
  packet.check(mrc::reth_in_each, agrees,
               [&] { return fmt::format("carries {} bytes of a message of {}", size, length); });
}

/// Of two packets with consecutive PSNs.
void check_neighbours(const MrcSighting& packet, const Data& first, const Data& second,
                      std::size_t other_frame) {
  const bool continues = !kind_of(first).ends();
  packet.check(
      mrc::reth_in_each, continues != kind_of(second).begins(),
      [] { return "does not fit the opcode of the PSN beside it"; }, other_frame);
  const auto step = static_cast<std::uint16_t>(second.msn - first.msn);
  packet.check(
      mrc::meth_in_each, step == (continues ? 0 : 1),
      [&] { return fmt::format("lies where the MSN goes from {} to {}", first.msn, second.msn); },
      other_frame);
  if (!continues) return;
  const Reth next{first.reth.virtual_address + first.payload_size, first.reth.r_key,
                  first.reth.length};
  packet.check(
      mrc::reth_in_each, second.reth == next,
      [] { return "has a RETH that does not follow from its neighbour's in the message"; },
      other_frame);
  if (!kind_of(second).has_immediate()) return;
  packet.check(
      mrc::meth_in_each, first.rqmsn == second.rqmsn,
      [] { return "is in a WriteIMM whose rqmsn changes"; }, other_frame);
}

void check_immediate_number(const MrcSighting& packet, const Data& data) {
  auto& last = packet.flow.last_immediate;
  const auto messages = last ? static_cast<std::int16_t>(data.msn - last->msn) : 0;
  if (messages > 0) {
    const auto step = static_cast<std::uint16_t>(data.rqmsn - last->rqmsn);
    packet.check(mrc::meth_in_each, step >= 1 && step <= messages, [&] {
      return fmt::format("has rqmsn {}, {} messages after a WriteIMM with {}", data.rqmsn, messages,
                         last->rqmsn);
    });
  }
  if (messages >= 0) last = data;
}

/// For the last packet of a message whose others have all come.
void check_whole_message(const MrcSighting& packet, const Data& last) {
  auto size = last.payload_size;
  auto psn = packet.view.psn;
  for (const auto* data = &last; !kind_of(*data).begins(); size += data->payload_size) {
    const auto* record = packet.flow.find(psn = psn + -1);
    if (record == nullptr || !record->data || record->data->msn != last.msn) return;
    data = &*record->data;
    if (kind_of(last).has_immediate() && data->rqmsn != last.rqmsn) {
      packet.check(
          mrc::meth_in_each, false, [] { return "is in a WriteIMM whose rqmsn changes"; },
          record->frame);
    }
  }
  packet.check(mrc::reth_in_each, size == last.reth.length, [&] {
    return fmt::format("ends a message of {} bytes, whose dmalen is {}", size, last.reth.length);
  });
}

void check_first_data(const MrcSighting& packet, const Data& data) {
  const auto& view = packet.view;
  check_size(packet);
  if (const auto* before = packet.flow.find(view.psn + -1); before != nullptr && before->data)
    check_neighbours(packet, *before->data, data, before->frame);
  if (const auto* after = packet.flow.find(view.psn + 1); after != nullptr && after->data)
    check_neighbours(packet, data, *after->data, after->frame);
  if (view.ends()) check_whole_message(packet, data);
  if (view.has_immediate()) check_immediate_number(packet, data);
  if (packet.flow.from_start && view.psn == packet.flow.judged_from)
    packet.infer(Disputed::first_msn, view.msn != 1);
}

void check_resend(const MrcSighting& packet, const PsnRecord& record) {
  const auto& view = packet.view;
  const auto& first = record.transmissions.front();
  const auto wait = packet.time - record.last_sent;
  if (!view.retransmit) {
    // A slow path may bring the first transmission after the second.
    // After a NACK, a copy that the network made shows by being trimmed too, or by the true resend.
    const bool may_be_copy = !record.nacked || packet.trimmed ||
                             std::ranges::any_of(record.transmissions, &Transmission::retransmit);
    const bool is_copy =
        first.retransmit ||
        (may_be_copy && first.source_port == view.source_port && wait < longest_duplication);
    if (!is_copy)
      packet.check(
          mrc::resend_is_marked, false, [] { return "is a resend without rtx"; }, record.frame);
    return;
  }
  packet.check(mrc::resend_is_marked, true, [] { return ""; });
  if (record.nacked) packet.check(mrc::nack_draws_resend, true, [] { return ""; });
  if (!packet.facts.timeout || packet.flow.last_feedback >= record.last_sent || !packet.judged)
    return;
  const auto timeout = mrc_timeout(*packet.facts.timeout);
  packet.book.exercise(mrc::waits_for_timeout);
  if (wait >= timeout * 9 / 10) return;
  packet.book.enter(
      mrc::waits_for_timeout, Verdict::warn,
      packet.charge(
          fmt::format("came after {:.3g} of the timeout, unless the capture missed feedback",
                      to_seconds(wait) / to_seconds(timeout)),
          record.frame));
}

void check_content(const MrcSighting& packet, PsnRecord& record) {
  const auto& view = packet.view;
  if (view.headers_cut) return;
  const Data data{view.opcode, view.msn, view.rqmsn, view.reth, view.immediate, view.payload_size};
  if (!record.data) check_first_data(packet, record.data.emplace(data));
  if (*record.data != data)
    packet.check(
        mrc::resend_is_marked, false,
        [] { return "has other headers than its first transmission"; }, record.frame);
  if (view.is_short) return;
  const auto digest = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(view.payload.data()), view.payload.size()});
  if (record.digest.value_or(digest) != digest && packet.judged) {
    // In a capture, the application may have changed its buffer.
    packet.book.enter(
        mrc::resend_is_marked, packet.facts.live ? Verdict::fail : Verdict::warn,
        packet.charge("has another payload than its first transmission", record.frame));
  }
  record.digest = digest;
}

void check_window(const MrcSighting& packet) {
  const auto& flow = packet.flow;
  const auto mpr = std::max(packet.facts.mpr.value_or(0), flow.largest_mpr);
  if (mpr == 0 || !flow.cack || packet.facts.live) return;
  const auto beyond = packet.view.psn - *flow.cack - static_cast<std::int32_t>(mpr * psns_per_mpr);
  if (beyond == 1) packet.infer(Disputed::window_edge, true);
  packet.check_if_complete(mrc::keeps_window, beyond <= 1,
                           [&] { return fmt::format("lies {} PSNs beyond the window", beyond); });
}

/// A PSN that the responder had claimed turns up only now.
void settle_suspicion(const MrcSighting& packet, PsnRecord& record) {
  auto charge = std::exchange(record.suspicion, {}).value();
  if (packet.time - record.claim_time <= tap_skew) return;
  charge.text += fmt::format(", and came only in frame {}", packet.frame);
  charge.frames.push_back(packet.frame);
  if (!packet.view.retransmit) return packet.book.enter(*record.claim, Verdict::fail, charge);
  packet.flow.provisional.emplace_back(record.claim, charge);
}

void count_bytes(MrcFlow& flow, const PsnRecord& record, const MrcView& view) {
  const auto size = nominal_size(view.udp_length.value());
  flow.all_bytes += size;
  flow.has_small_packets = flow.has_small_packets || size < received_bytes_unit;
  if (!record.whole) flow.distinct_bytes += size;
}

}  // namespace

void check_framing(const MrcSighting& packet) {
  const auto& view = packet.view;
  packet.check(mrc::no_udp_checksum, view.udp_checksum == 0,
               [&] { return fmt::format("has the UDP checksum {:#06x}", view.udp_checksum); });
  packet.check(mrc::known_packets, view.is_known() && view.length_fault == nullptr, [&] {
    return view.is_known() ? view.length_fault : "has an opcode that MRC lacks";
  });
  if (view.tunnel)
    packet.check(mrc::one_srh, view.srh_count <= 1,
                 [&] { return fmt::format("has {} SRHs", view.srh_count); });
  if (view.port == roce_port || view.port == other_mrc_port)
    packet.infer(Disputed::udp_port, view.port == other_mrc_port);
  if (view.is_data() || !view.is_known()) return;
  const bool clear = !view.solicited && !view.mig_req && view.pad_count == 0 && view.version == 0 &&
                     !view.has_timestamp && view.reserved_byte == 0 && view.reserved_bits == 0;
  packet.check(mrc::clean_control, clear,
               [] { return "has a BTH bit set that is 0 in control packets"; });
  // The default P_Key is no special one, whatever a stray request had.
  const auto partition = view.p_key & 0x7fff;
  if (view.is_feedback() && packet.flow.packets != 0)
    packet.infer(Disputed::control_p_key,
                 partition != (packet.flow.p_key & 0x7fff) && partition != 0x7fff);
}

bool check_data(const MrcSighting& packet, bool damaged) {
  const auto& view = packet.view;
  auto& flow = packet.flow;
  if (flow.packets++ == 0) flow.p_key = view.p_key;
  auto* record = reach(flow, view.psn, packet.book);
  if (record == nullptr) {
    flow.all_bytes += nominal_size(view.udp_length.value());
    if (damaged) packet.check(mrc::valid_icrc, false, [] { return "has a wrong iCRC"; });
    return true;
  }
  const bool again = !record->transmissions.empty();
  if (!flow.highest || view.psn - *flow.highest > 0) flow.highest = view.psn;
  check_window(packet);
  if (again) check_resend(packet, *record);
  if (record->damage && !damaged) {
    record->damage->text += ", and came again intact, so it may have been damaged on its way";
    packet.book.enter(mrc::valid_icrc, Verdict::warn,
                      std::exchange(record->damage, std::nullopt).value());
  }
  if (damaged && packet.judged && !record->damage) {
    if (packet.facts.live || ++flow.suspicions > MrcSighting::most_charges)
      packet.check(mrc::valid_icrc, false, [] { return "has a wrong iCRC"; });
    if (!packet.facts.live && flow.suspicions <= MrcSighting::most_charges)
      record->damage = packet.charge("has a wrong iCRC");
  }
  if (!damaged) check_content(packet, *record);
  if (!packet.trimmed) {
    count_bytes(flow, *record, view);
    record->whole = true;
    if (record->suspicion) settle_suspicion(packet, *record);
  }
  if (record->transmissions.size() < kept_transmissions) record->transmissions.emplace_back(view);
  if (!again) record->frame = packet.frame;
  record->udp_length = view.udp_length.value();
  record->last_sent = packet.time;
  record->nacked = false;
  return again;
}

}  // namespace wireproof
