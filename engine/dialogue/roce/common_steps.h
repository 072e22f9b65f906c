#pragma once

#include "engine/dialogue/roce/roce_dialogue.h"

namespace wireproof {

// These are steps that several RoCE cases take.

/// These throw Unsupported unless the NIC is of that kind.
void need_go_back_n(const RoceDialogue& dialogue);
void need_congestion_control(const RoceDialogue& dialogue);

/// Returns message sizes that need every pad, and that lie on both sides of a packet's end.
std::vector<std::uint32_t> telling_sizes(std::uint32_t pmtu);

/// Runs `script` as one part of the case for each IP version that the NIC and its port have.
void for_each_ip_version(RoceDialogue& dialogue, const std::string& label,
                         const std::function<void(IpVersion)>& script);

/// Expects the NIC's `index`th request packet.
ReceivedPacket expect_request(RoceConnection& qp, std::int64_t index, const StepRule& rule);
/// Expects `count` request packets with consecutive PSNs, from the NIC's `first`th on.
std::vector<ReceivedPacket> expect_requests(RoceConnection& qp, std::int64_t first,
                                            std::size_t count, const StepRule& rule);

/// Sends a sequence NAK for a message that has the NIC's packets from `first_index` to before
/// `end_index`. Expects and returns the resends that answer it, and leaves the last unacknowledged.
std::vector<ReceivedPacket> expect_go_back(RoceConnection& qp, const Nak& nak,
                                           std::int64_t first_index, std::int64_t end_index);

/// Requires a packet's payload to be `wanted`. `source` completes "the 8 bytes that were ...".
void expect_payload(RoceConnection& qp, const RocePacket& packet, Bytes wanted, const char* source,
                    const StepRule& rule);

/// Holds the RETH of a request to the work that was posted. The case goes on if it differs.
void check_reth(RoceConnection& qp, const RocePacket& request, const Work& work);

enum class ReadKind { first, duplicate };
/// Expects the responses to a READ of the NIC's untouched memory. Those to a duplicate may start
/// with a Middle or a Last.
void expect_read_responses(RoceConnection& qp, const Read& read, const StepRule& rule,
                           ReadKind kind = ReadKind::first);

/// Returns a frame that the NIC must drop, made from a packet that it would take.
using Spoil = std::function<Buffer(const RocePath& path, RocePacket packet)>;
/// Returns ways to address a packet to no queue pair of the NIC's, each with its label.
std::vector<std::pair<const char*, Spoil>> misaddressings();
/// Returns what gives a frame a bad iCRC. Throws Unsupported if an adapter checks the NIC's iCRC.
Spoil with_bad_icrc(const RoceDialogue& dialogue);

/// Returns the options for a queue pair with a DSCP and a hop limit of its own.
ConnectionOptions marked_options(std::optional<IpVersion> version = {});
/// Judges the DSCP and the hop limit of a packet from such a queue pair.
void expect_marking(const RoceDialogue& dialogue, RoceConnection& qp, const ReceivedPacket& packet);

}  // namespace wireproof
