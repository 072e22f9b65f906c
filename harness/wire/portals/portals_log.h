#pragma once

#include <map>
#include <string>
#include <string_view>

#include "harness/wire/portals/portals.h"

// The lines that the tester and the Portals agent exchange. Calls alone make a script; with what
// came of them they make a log. docs/portals.md has the grammar.
namespace wireproof {

inline constexpr std::size_t portals_memory_size = 65536;
inline constexpr std::size_t largest_portals_atomic = 512;

enum class PtlSide : char { initiator = 'I', target = 'T', wire = 'W' };

enum class PtlVerb {
  // Calls.
  open,
  connect,
  table,
  append,
  enable,
  store,
  operation,
  trigger_counter,
  triggered_increment,
  impair,
  wait,
  // What came of them.
  id,
  event,
  counter,
  status,
  memory,
  impaired,
  quiet,
};

enum class PtlEvent {
  // The first four are in the order of PtlCommand, and so are the next.
  put,
  get,
  atomic,
  fetch_atomic,
  put_overflow,
  get_overflow,
  atomic_overflow,
  fetch_atomic_overflow,
  send,
  ack,
  reply,
  link,
  auto_unlink,
  auto_free,
  pt_disabled,
  other,
};

/// Whom an entry admits.
enum class PtlAdmits { any, peer, other };

struct PtlLine {
  enum Option : unsigned {
    op_put = 1,
    op_get = 2,
    use_once = 4,
    manage_local = 8,
    no_truncate = 16,
    ct_comm = 32,
    ct_overflow = 64,
    ct_bytes = 128,
    flow_control = 256,
    no_matching = 512,
  };

  PtlSide side = PtlSide::initiator;
  PtlVerb verb = PtlVerb::quiet;
  std::uint64_t user = 0;
  std::uint64_t table = 5;
  std::uint64_t start = 0;
  std::uint64_t length = 0;  ///< asked for
  std::uint64_t bits = 0;
  std::uint64_t ignore = 0;
  std::uint64_t min_free = 0;
  unsigned options = 0;
  PtlList list{};
  PtlAdmits uid{};
  PtlAdmits source{};

  PtlCommand command{};
  std::uint64_t remote_offset = 0;
  std::uint64_t local_offset = 0;
  std::uint64_t header_data = 0;
  PtlAck ack = PtlAck::full;
  PtlOp op{};
  PtlType type = PtlType::u64;
  std::uint64_t value = 0;  ///< of an atomic, repeated to its length; or an amount
  std::uint64_t operand = 0;
  std::uint64_t threshold = 0;
  bool triggered = false;
  std::uint64_t more = 0;  ///< if not 0, the next call follows without a wait

  PtlEvent event{};
  PtlFail fail{};
  std::uint64_t moved = 0;
  std::uint64_t offset = 0;
  Buffer bytes;
  std::uint64_t success = 0;
  std::uint64_t failure = 0;
  std::uint64_t drops = 0;
  std::uint64_t perm_violations = 0;
  std::uint64_t op_violations = 0;
  std::uint64_t nid = 0;
  std::uint64_t pid = 0;
  std::uint64_t seed = 0;
  std::map<std::string, std::uint64_t> limits;  ///< that the library states, with its id
  // Percentages of the frames.
  std::uint64_t loss = 0;
  std::uint64_t duplicate = 0;
  std::uint64_t reorder = 0;

  bool has(Option option) const { return (options & option) != 0; }
  bool is_call() const { return verb < PtlVerb::id; }
  bool is(PtlEvent kind) const { return verb == PtlVerb::event && event == kind; }
  /// An event at the target that tells of a message, at its arrival or at a late match.
  bool tells_of_message() const { return verb == PtlVerb::event && event < PtlEvent::send; }
  bool is_answer() const { return is(PtlEvent::ack) || is(PtlEvent::reply); }
  /// Of an operation.
  PtlRequest request() const;
  /// It leaves out the fields that mean nothing for its kind, so two texts compare what matters.
  std::string text() const;
};

using PtlLines = std::vector<PtlLine>;

constexpr PtlEvent event_for(PtlCommand command, bool late) {
  const auto kind = command == PtlCommand::swap ? PtlCommand::fetch_atomic : command;
  return static_cast<PtlEvent>(static_cast<int>(kind) + (late ? 4 : 0));
}

/// Throws InputError, with no place in it.
PtlLine parse_portals_line(std::string_view text);
/// Passes over comments and empty lines. Throws InputError, with `source` and the line.
PtlLines parse_portals_lines(std::string_view text, const std::string& source);
std::string text_of(const PtlLines& lines);

/// What the initiator sends from, or what the target's memory starts as.
Buffer portals_memory(PtlSide side, std::uint64_t seed);

}  // namespace wireproof
