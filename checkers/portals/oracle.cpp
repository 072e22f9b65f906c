#include "checkers/portals/oracle.h"

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/spec/portals.h"

namespace wireproof {
namespace {

/// Portals 4.3 §2.7: two accesses to one address keep their order only up to these sizes.
constexpr std::uint64_t ordered_after_write = 64;
constexpr std::uint64_t ordered_after_read = 8;

/// Returns the most particular rule that says what an entry does with a message that it takes.
const Requirement& rule_of_delivery(const PtlLine& entry, const PtlLine& operation,
                                    std::uint64_t offset) {
  if (offset >= entry.length && offset != 0) return portals::past_the_end;
  if (offset + operation.length > entry.length) return portals::truncates;
  if (entry.has(PtlLine::no_truncate)) return portals::no_truncate;
  if (entry.has(PtlLine::manage_local)) return portals::packs;
  if (entry.list == PtlList::overflow) return portals::overflow_last;
  if (entry.bits != operation.bits) return portals::match_bits;
  return operation.command >= PtlCommand::atomic ? portals::atomics : portals::moves_data;
}

}  // namespace

bool PortalsOracle::is_managed(std::uint64_t user) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.given.user == user && entry.given.has(PtlLine::manage_local);
  });
}

Prediction::Event& PortalsOracle::expect(PtlSide side, PtlEvent kind, std::uint64_t user,
                                         const Requirement& rule) {
  prediction.exercised.insert(&rule);
  return prediction.events.emplace_back(Prediction::Event{
      {.side = side, .verb = PtlVerb::event, .user = user, .event = kind}, &rule});
}

const Requirement* PortalsOracle::mismatch(const Entry& entry, const PtlLine& operation) const {
  const auto& given = entry.given;
  if (!matching_) return nullptr;
  if ((operation.bits | given.ignore) != (given.bits | given.ignore)) return &portals::match_bits;
  if (given.source == PtlAdmits::other) return &portals::match_source;
  const auto end = (given.has(PtlLine::manage_local) ? entry.filled : operation.remote_offset) +
                   operation.length;
  return given.has(PtlLine::no_truncate) && end > given.length ? &portals::no_truncate : nullptr;
}

void PortalsOracle::count(const PtlLine& entry, PtlLine::Option when, std::uint64_t moved) {
  if (!entry.has(when)) return;
  const bool in_bytes = entry.has(PtlLine::ct_bytes);
  target_counter.success += in_bytes ? moved : 1;
  counted[PtlSide::target].insert(in_bytes ? &portals::counts_bytes : &portals::counts_events);
}

/// Portals 4.3 §2.5.2: a new priority entry first takes the unexpected headers that it matches.
void PortalsOracle::append(const PtlLine& line) {
  if (!tables_.contains(line.table)) throw InputError("no 'T table' has allocated its pt");
  const auto has_its_name = [&](const Entry& entry) { return entry.given.user == line.user; };
  if (std::ranges::any_of(entries_, has_its_name))
    throw InputError("an earlier entry has its user");
  if (!matching_ && (line.has(PtlLine::manage_local) || line.has(PtlLine::no_truncate)))
    throw InputError("without matching, an entry has no such option");
  auto& entry = entries_.emplace_back(Entry{line});
  for (std::size_t i = 0;
       i < headers_.size() && line.list == PtlList::priority && entry.unlinked_by == nullptr; ++i) {
    const auto header = headers_[i];
    if (header.operation.table != line.table || mismatch(entry, header.operation) != nullptr)
      continue;
    headers_.erase(headers_.begin() + static_cast<std::ptrdiff_t>(i--));
    auto& holder = entries_[header.holder];
    auto& event = expect(PtlSide::target, PtlEvent::other, 0, portals::late_match);
    event = header.event;
    event.event = event_for(header.operation.command, true);
    event.user = line.user;
    event.rule = &portals::late_match;
    event.holder = holder.given.user;
    count(line, PtlLine::ct_overflow, event.moved);
    if (--holder.headers == 0 && holder.unlinked_by != nullptr) {
      expect(PtlSide::target, PtlEvent::auto_free, holder.given.user, portals::auto_free);
    }
    if (line.has(PtlLine::use_once)) entry.unlinked_by = &portals::never_linked;
  }
  const bool linked = entry.unlinked_by == nullptr;
  expect(PtlSide::target, linked ? PtlEvent::link : PtlEvent::auto_unlink, line.user,
         linked ? portals::moves_data : portals::never_linked);
}

/// Portals 4.3 §2.5: the first match in the priority list wins, or else that in the overflow list.
PortalsOracle::Entry* PortalsOracle::choose(const PtlLine& operation) {
  Entry* winner = nullptr;
  for (const auto list : {PtlList::priority, PtlList::overflow}) {
    for (auto& entry : entries_) {
      if (entry.given.table != operation.table || entry.given.list != list) continue;
      const auto* rule = mismatch(entry, operation);
      const bool counts = rule == nullptr || (winner == nullptr && entry.unlinked_by == nullptr);
      if (rule == nullptr) rule = entry.unlinked_by;
      if (rule == nullptr && winner == nullptr) {
        winner = &entry;
        continue;
      }
      if (rule == nullptr)
        rule = list != winner->given.list ? &portals::overflow_last : &portals::earliest_wins;
      if (rule == &portals::earliest_wins && !matching_) rule = &portals::match_source;
      prediction.passed_over[entry.given.user] = rule;
      if (counts) prediction.exercised.insert(rule);
    }
  }
  return winner;
}

Prediction::Event* PortalsOracle::answer(const PtlLine& operation, PtlFail code) {
  const auto request = operation.request();
  if (!request.fetches()) prediction.exercised.insert(&portals::acks);
  if (request.ack != PtlAck::none) {
    auto& outcomes = code == PtlFail::ok ? acks.success : acks.failure;
    ++outcomes;
    if (code != PtlFail::ok && request.ack == PtlAck::completed) ++open_failures;
    counted[PtlSide::initiator].insert(&portals::counts_events);
  }
  if (!request.fetches() && request.ack != PtlAck::full) return nullptr;
  auto& event = expect(PtlSide::initiator, request.fetches() ? PtlEvent::reply : PtlEvent::ack,
                       operation.user, *prediction.rule);
  event.fail = code;
  return &event;
}

void PortalsOracle::fail(const PtlLine& operation, PtlFail code, const Requirement& rule) {
  prediction.rule = &rule;
  prediction.exercised.insert(&rule);
  if (auto* event = answer(operation, code)) event->any_failure = code == PtlFail::other;
}

void PortalsOracle::move_bytes(const PtlLine& operation, std::uint64_t place, std::uint64_t size) {
  if (size == 0) return;
  const auto request = operation.request();
  if (operation.command >= PtlCommand::atomic && size % size_of(operation.type) != 0)
    throw InputError("it would be cut inside an element");
  const bool writes = operation.command != PtlCommand::get;
  for (const auto& [start, length, wrote] : prediction.accesses) {
    const bool overlaps = start < place + size && place < start + length && (writes || wrote);
    if (overlaps && (start != place ||
                     std::max(length, size) > (wrote ? ordered_after_write : ordered_after_read))) {
      throw InputError(
          "with no wait between, order is promised only at one address: for 64 bytes after a "
          "write, and 8 after a read");
    }
  }
  prediction.accesses.push_back({.start = place, .size = size, .is_write = writes});
  if (request.fetches()) std::copy_n(&target_memory[place], size, &fetched[operation.local_offset]);
  if (operation.command == PtlCommand::put)
    std::copy_n(&source_[operation.local_offset], size, &target_memory[place]);
  if (operation.command < PtlCommand::atomic) return;
  Buffer values;
  while (values.size() < size) wireproof::append<8>(values, __builtin_bswap64(operation.value));
  apply_atomic(request, MutableBytes(target_memory).subspan(place, size), values);
}

void PortalsOracle::succeed(const PtlLine& operation, Entry& entry) {
  const auto& given = entry.given;
  const bool managed = given.has(PtlLine::manage_local);
  const auto offset = managed ? entry.filled : operation.remote_offset;
  const auto moved = offset < given.length ? std::min(operation.length, given.length - offset) : 0;
  move_bytes(operation, given.start + offset, moved);
  prediction.rule =
      matching_ ? &rule_of_delivery(given, operation, offset) : &portals::match_source;
  prediction.memory_rule =
      operation.command >= PtlCommand::atomic ? &portals::atomics : &portals::moves_data;
  prediction.exercised.insert(prediction.memory_rule);

  auto& event =
      expect(PtlSide::target, event_for(operation.command, false), given.user, *prediction.rule);
  event.bits = matching_ ? operation.bits : 0;
  event.length = operation.length;
  event.moved = moved;
  event.remote_offset = operation.remote_offset;
  event.start = given.start + offset;
  event.header_data = operation.header_data;
  if (given.list == PtlList::overflow) {
    headers_.push_back({operation, event, static_cast<std::size_t>(&entry - entries_.data())});
    ++entry.headers;
  }
  count(given, PtlLine::ct_comm, moved);
  if (auto* reply = answer(operation, PtlFail::ok)) {
    reply->moved = moved;
    reply->offset = offset;
    reply->list = given.list;
  }
  entry.filled += moved;
  if (managed && given.min_free != 0) prediction.exercised.insert(&portals::min_free);
  if (managed && entry.filled + given.min_free > given.length)
    entry.unlinked_by = &portals::min_free;
  if (given.has(PtlLine::use_once)) entry.unlinked_by = &portals::use_once;
  if (entry.unlinked_by != nullptr)
    expect(PtlSide::target, PtlEvent::auto_unlink, given.user, *entry.unlinked_by);
}

void PortalsOracle::operate(const PtlLine& operation) {
  if (++prediction.messages > 1 && !operation.triggered)
    prediction.exercised.insert(&portals::ordering);
  // A library may open its connection only with a response.
  if (!std::exchange(has_sent_, true) && !operation.request().wants_response())
    prediction.exercised.insert(&portals::exactly_once);
  if (operation.command != PtlCommand::get)
    expect(PtlSide::initiator, PtlEvent::send, operation.user, portals::moves_data);
  if (!tables_.contains(operation.table)) {
    drops_known = false;
    fail(operation, PtlFail::other, portals::no_match);
    return;
  }
  auto& table = tables_[operation.table];
  auto* entry = table.disabled ? nullptr : choose(operation);
  if (entry == nullptr && table.flow_control) {
    if (!table.disabled)
      expect(PtlSide::target, PtlEvent::pt_disabled, 0, portals::flow_control).fail =
          PtlFail::pt_disabled;
    table.disabled = table.was_disabled = true;
    drops_known = false;
    fail(operation, PtlFail::pt_disabled, portals::flow_control);
    return;
  }
  if (entry == nullptr) {
    ++status.drops;
    fail(operation, PtlFail::dropped, portals::no_match);
    return;
  }
  const unsigned needed = (operation.command != PtlCommand::get ? PtlLine::op_put : 0U) |
                          (operation.request().fetches() ? PtlLine::op_get : 0U);
  if ((entry->given.options & needed) != needed) {
    ++status.op_violations;
    fail(operation, PtlFail::op_violation, portals::forbidden_operation);
    return;
  }
  if (entry->given.uid == PtlAdmits::other) {
    ++status.perm_violations;
    fail(operation, PtlFail::perm_violation, portals::wrong_uid);
    return;
  }
  const auto first = prediction.events.size();
  succeed(operation, *entry);
  if (!std::exchange(table.was_disabled, false)) return;
  for (auto i = first; i < prediction.events.size(); ++i)
    prediction.events[i].rule = &portals::flow_control;
}

void PortalsOracle::call(const PtlLine& line) {
  if (line.verb == PtlVerb::open) {
    auto& memory = line.side == PtlSide::target ? target_memory : source_;
    if (!memory.empty()) throw InputError("that side is open already");
    if (!(source_.empty() && target_memory.empty()) && matching_ == line.has(PtlLine::no_matching))
      throw InputError("the two sides must agree on NO_MATCHING");
    memory = portals_memory(line.side, line.seed);
    matching_ = !line.has(PtlLine::no_matching);
    return;
  }
  if (target_memory.empty() || source_.empty())
    throw InputError("'I open' and 'T open' must come first");
  if (prediction.messages != 0 && (line.side == PtlSide::target || line.verb == PtlVerb::store)) {
    throw InputError("it would race with the operation before it, which has more=1");
  }
  if (line.verb == PtlVerb::table)
    tables_[line.table].flow_control = line.has(PtlLine::flow_control);
  if (line.verb == PtlVerb::append) append(line);
  if (line.verb == PtlVerb::enable && tables_.contains(line.table))
    tables_[line.table].disabled = false;
  if (line.verb == PtlVerb::store) {
    std::ranges::copy(
        line.bytes, (line.side == PtlSide::target ? target_memory : source_).data() + line.offset);
  }
  if (line.verb == PtlVerb::operation && !line.triggered) operate(line);
  if (line.verb == PtlVerb::trigger_counter) trigger_count_ += line.value;
  if (line.triggered || line.verb == PtlVerb::triggered_increment) {
    waiting_.insert(std::ranges::upper_bound(waiting_, line.threshold, {}, &PtlLine::threshold),
                    line);
  }
  prediction.has_triggers =
      prediction.has_triggers || !waiting_.empty() || line.verb == PtlVerb::trigger_counter;
  while (!waiting_.empty() && waiting_.front().threshold <= trigger_count_) {
    const auto& due = waiting_.front();
    prediction.exercised.insert(&portals::triggers);
    if (due.verb == PtlVerb::operation) {
      operate(due);
    } else {
      acks.success += due.value;
    }
    waiting_.erase(waiting_.begin());
  }
}

}  // namespace wireproof
