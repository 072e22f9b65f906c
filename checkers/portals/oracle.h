#pragma once

#include <map>
#include <set>

#include "harness/spec/catalogue.h"
#include "harness/wire/portals/portals_log.h"

namespace wireproof {

using RuleSet = std::set<const Requirement*>;

/// Says what must come of the calls between two waits.
struct Prediction {
  struct Event : PtlLine {
    const Requirement* rule = nullptr;  ///< A missing or wrong event breaks this rule.
    bool any_failure = false;           ///< Any failure code will do.
    std::uint64_t holder = 0;           ///< In a late match, this overflow entry held the message.
  };

  /// Describes a read or a write of the target's memory.
  struct Access {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    bool is_write = false;
  };

  std::vector<Event> events;
  RuleSet exercised;
  /// Maps each other entry to the rule that it would break by taking the message.
  std::map<std::uint64_t, const Requirement*> passed_over;
  const Requirement* rule = nullptr;  ///< It governs the last message.
  const Requirement* memory_rule = nullptr;
  std::size_t messages = 0;
  std::vector<Access> accesses;
  bool has_triggers = false;
};

/// Works out from the calls alone what a correct Portals library does.
class PortalsOracle {
 public:
  /// Adds the call's effects to `prediction`. Throws InputError for a call that cannot follow those
  /// before it.
  void call(const PtlLine& line);

  Prediction prediction;

  Buffer target_memory;
  Buffer fetched = Buffer(portals_memory_size);
  PtlLine target_counter{PtlSide::target, PtlVerb::counter};
  PtlLine acks{PtlSide::initiator, PtlVerb::counter};
  PtlLine status{PtlSide::target, PtlVerb::status};
  /// An OC ack of a failed message may count as either.
  std::uint64_t open_failures = 0;
  /// Libraries differ over whether flow control, or a table that was never allocated, counts.
  bool drops_known = true;
  /// Holds the rules that each side's counter will show when it is next read.
  std::map<PtlSide, RuleSet> counted;

  bool is_managed(std::uint64_t user) const;

 private:
  struct Entry {
    PtlLine given;
    std::uint64_t filled = 0;
    std::size_t headers = 0;
    const Requirement* unlinked_by = nullptr;  ///< It is null while the entry is linked.
  };
  struct Header {
    PtlLine operation;
    Prediction::Event event;
    std::size_t holder = 0;
  };
  struct Table {
    bool flow_control = false;
    bool disabled = false;
    bool was_disabled = false;
  };

  Prediction::Event& expect(PtlSide side, PtlEvent kind, std::uint64_t user,
                            const Requirement& rule);
  /// Returns the rule by which the entry does not match, or null.
  const Requirement* mismatch(const Entry& entry, const PtlLine& operation) const;
  void count(const PtlLine& entry, PtlLine::Option when, std::uint64_t moved);
  void append(const PtlLine& line);
  Entry* choose(const PtlLine& operation);
  void operate(const PtlLine& operation);
  void fail(const PtlLine& operation, PtlFail code, const Requirement& rule);
  void succeed(const PtlLine& operation, Entry& entry);
  void move_bytes(const PtlLine& operation, std::uint64_t place, std::uint64_t size);
  Prediction::Event* answer(const PtlLine& operation, PtlFail code);

  bool matching_ = true;
  bool has_sent_ = false;
  Buffer source_;
  std::map<std::uint64_t, Table> tables_;
  std::vector<Entry> entries_;
  std::vector<Header> headers_;
  std::uint64_t trigger_count_ = 0;
  PtlLines waiting_;
};

}  // namespace wireproof
