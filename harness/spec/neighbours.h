#pragma once

#include <array>

#include "harness/spec/catalogue.h"

// None of these specifications was read. A rule on which two independent sources agree is a MUST,
// and one from a single source only warns.
namespace wireproof::uet {

inline constexpr std::string_view agreed = "UET 1.0, by two implementations";
inline constexpr std::string_view single = "UET 1.0, by one implementation";

inline constexpr Requirement headers{
    "UET-HDR-01", Level::must, agreed,
    "The type and the next header are known ones, and the headers fit the packet"};
inline constexpr Requirement opening{
    "UET-PDC-01", Level::should, single,
    "SYN packets agree on the start PSN, and later requests use the ACK's context"};
inline constexpr Requirement unknown_context{"UET-PDC-02", Level::should, single,
                                             "A request for an unknown context draws NACK 0x0e"};
inline constexpr Requirement cumulative{
    "UET-ACK-01", Level::should, single,
    "cack_psn covers only what was delivered, and never moves back"};
inline constexpr Requirement selective{"UET-ACK-02", Level::should, single,
                                       "SACK bits are set only for what was delivered"};
inline constexpr Requirement flags_resends{"UET-RTX-01", Level::should, single,
                                           "A PSN that is sent again has RETX set"};
inline constexpr Requirement echoes_marks{"UET-ECN-01", Level::should, single,
                                          "The ACK for a CE-marked request has M set"};
inline constexpr Requirement trims{"UET-TRIM-01", Level::should, single,
                                   "A trimmed request draws NACK 0x01 or 0x02, and is sent again"};
inline constexpr Requirement in_order{
    "UET-ROD-01", Level::must, agreed,
    "On an ordered context, no PSN is delivered before an earlier one"};
inline constexpr Requirement messages{
    "UET-SES-01", Level::should, single,
    "A message has one start and one end, and its pieces cover its length exactly"};
inline constexpr Requirement fresh_start{
    "UET-PDC-03", Level::should, single,
    "A context that is opened again starts at least 2^16 from its last start PSN"};
inline constexpr Requirement closing{"UET-PDC-04", Level::should, single,
                                     "A Close Command or a Close Request asks for an ACK"};
inline constexpr Requirement clears{"UET-CLR-01", Level::should, single,
                                    "A request's clear_psn_offset is not positive"};
inline constexpr Requirement keeps_responses{
    "UET-CLR-02", Level::should, single,
    "cack_psn does not pass a PSN whose ACK asked for a clear, until the clear has come"};

inline constexpr std::array all{
    headers, opening,  unknown_context, cumulative,  selective, flags_resends, echoes_marks,
    trims,   in_order, messages,        fresh_start, closing,   clears,        keeps_responses};

}  // namespace wireproof::uet

namespace wireproof::veroce {

inline constexpr Requirement response_psns{
    "VER-PSN-01", Level::must, "veRoCE 2.0.4 §5.1, §5.5",
    "Responses have PSNs of their own, acknowledged with opcode 0x19 or 0x1e"};
inline constexpr Requirement takes_disorder{"VER-OOO-01", Level::must, "veRoCE 2.0.4 §6",
                                            "A packet that is overtaken draws no NAK"};
inline constexpr Requirement cumulative{"VER-ACK-01", Level::must, "veRoCE 2.0.4 §5.3",
                                        "An ACK's PSN has no gap before it"};
inline constexpr Requirement selective{"VER-SACK-01", Level::must, "veRoCE 2.0.4 §5.3.1",
                                       "A SACK has at most 128 bits, set only for what arrived"};
inline constexpr Requirement resends{
    "VER-RTX-01", Level::must, "veRoCE 2.0.4 §3.3, §5.3.6",
    "A resend is flagged, and is not repeated within a round trip"};
inline constexpr Requirement trims{
    "VER-TRIM-01", Level::must, "veRoCE 2.0.4 §5.9",
    "A trimmed packet draws syndrome 0x60, and only its PSN is resent"};
inline constexpr Requirement completes{
    "VER-MSG-01", Level::should, "veRoCE 2.0.4 §5.4",
    "A message completes only when it and all before it are whole"};
inline constexpr Requirement stamps{"VER-RTT-01", Level::should, "veRoCE 2.0.4 §7.2",
                                    "An RTT response has the responder's two stamps"};

inline constexpr std::array all{response_psns, takes_disorder, cumulative, selective,
                                resends,       trims,          completes,  stamps};

}  // namespace wireproof::veroce

namespace wireproof::ub {

inline constexpr std::string_view agreed = "UnifiedBus 2.0, by two implementations";
inline constexpr std::string_view single = "UnifiedBus 2.0, by one implementation";

inline constexpr Requirement headers{"UB-HDR-01", Level::must, agreed,
                                     "The transport header is whole, with a known opcode"};
inline constexpr Requirement counts_up{"UB-PSN-01", Level::should, single,
                                       "New data raises the PSN by 1"};
inline constexpr Requirement acknowledges{"UB-ACK-01", Level::should, single,
                                          "ACKs and SACKs report only what was delivered"};
inline constexpr Requirement resends{"UB-RTX-01", Level::must, agreed,
                                     "A PSN that is lost is sent again"};

inline constexpr std::array all{headers, counts_up, acknowledges, resends};

}  // namespace wireproof::ub
