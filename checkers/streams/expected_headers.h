#pragma once

#include "harness/results/stream_log.h"
#include "harness/wire/streams/header_fields.h"

namespace wireproof {

/// How the headers of one frame differ from those that were expected.
class HeaderChanges {
 public:
  void add(HeaderField field) { bits_ |= bit_of(field); }
  bool has(HeaderField field) const { return (bits_ & bit_of(field)) != 0; }
  /// A CE mark is kept apart, since only the whole trial shows whether it had a reason.
  void add_congestion_mark() { bits_ |= congestion_mark; }
  bool has_congestion_mark() const { return (bits_ & congestion_mark) != 0; }
  bool empty() const { return bits_ == 0; }
  /// A host takes no frame that is for another MAC address or another VLAN.
  bool is_misaddressed() const {
    return has(HeaderField::destination_mac) || has(HeaderField::vlan_id);
  }

 private:
  static constexpr unsigned congestion_mark = 1U << header_fields.size();
  static unsigned bit_of(HeaderField field) { return 1U << static_cast<unsigned>(field); }

  unsigned bits_ = 0;
};

/// The headers with which the packets of one stream must arrive.
class ExpectedHeaders {
 public:
  /// `receiver` and `vlan_id` are those of the receiving port, with 0 for an untagged one.
  ExpectedHeaders(const StreamPlan& plan, const Mac& receiver, std::uint16_t vlan_id);
  /// Expects what a plain cable would deliver.
  explicit ExpectedHeaders(const StreamPlan& plan)
      : ExpectedHeaders(plan, plan.link.destination, plan.link.vlan_id()) {}

  /// Takes in a rewrite that the fabric is meant to make. Without a value, any may arrive.
  void declare(HeaderField field, std::optional<std::uint64_t> value);

  /// A path is routed if the stream is sent to another MAC address than its receiver's.
  bool is_routed() const { return is_routed_; }
  const HeaderValues& sent() const { return sent_; }
  bool is_checked(HeaderField field) const { return rules_[field].test != Test::any; }
  /// Returns words such as "DSCP 26" or "at most 64".
  std::string text(HeaderField field) const;

  /// Returns the fields of a frame of the stream. `outer` is its first IP header, and `inner` the
  /// one before its UDP header. They differ if the packet arrived in a tunnel.
  HeaderValues values_of(const EthernetHeader& link, const IpHeader& outer,
                         const IpHeader& inner) const;
  HeaderChanges compare(const HeaderValues& arrived) const;

 private:
  enum class Test { equal, below, at_most, another_station, any };
  struct Rule {
    Test test = Test::equal;
    std::uint64_t value = 0;

    bool allows(std::uint64_t arrived) const;
  };

  IpVersion version_;
  bool is_routed_;
  bool is_tunnelled_;
  HeaderValues sent_;
  PerHeaderField<Rule> rules_;
};

}  // namespace wireproof
