#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

/// What the tester and an agent say to each other, as docs/agents.md describes it. The agents build
/// with this folder alone.
namespace wireproof {

inline constexpr int verbs_protocol = 3;

struct NicInfo {
  int protocol = verbs_protocol;
  std::string device;
  std::string firmware;
  std::string host;  ///< its kernel
  bool atomics = false;
  /// An adapter around a simulated design makes these parts of each packet, so they are not judged.
  /// Each is "ip", "ipv4-checksum" or "icrc".
  std::vector<std::string> made_up;
};

/// A queue pair comes with memory of its own.
struct QpShape {
  std::uint32_t memory = 65536;
  std::uint32_t seed = 0;    ///< of the memory's pattern
  std::uint32_t depth = 64;  ///< of each work queue
  bool remote_write = true;
};

/// What the other end needs to know.
struct QpHandle {
  std::uint32_t number = 0;
  std::uint64_t address = 0;
  std::uint32_t r_key = 0;
};

/// As in ibv_modify_qp.
struct QpSettings {
  std::uint32_t pmtu = 1024;
  std::uint32_t send_psn = 0;
  std::uint32_t receive_psn = 0;
  std::uint32_t timeout = 20;
  std::uint32_t retry_count = 6;
  std::uint32_t rnr_retry = 7;  ///< 7 is endless
  std::uint32_t rnr_timer = 12;
  std::uint32_t read_depth = 4;
  std::uint32_t traffic_class = 0;
  std::uint32_t hop_limit = 64;
};

/// As in mrc_modify_qp. Each "peer" field is what the other end has.
struct MrcSettings {
  std::uint32_t pmtu = 1024;
  std::uint32_t send_psn = 0;
  std::uint32_t receive_psn = 0;
  std::uint32_t timeout = 22;
  std::uint32_t linear_retries = 3;
  std::uint32_t exponential_retries = 4;
  std::uint32_t mpr = 2;
  std::uint32_t peer_mpr = 2;
  std::uint32_t immediates = 8;  ///< WriteIMMs that it holds at once
  std::uint32_t peer_immediates = 8;
  bool dynamic_mpr = false;
  bool trim_nack = true;
  bool service_time = false;
  std::uint64_t ev_profile = 0;
  std::uint64_t cc_profile = 0;
};

struct QpRoute {
  std::uint32_t qp = 0;
  std::uint32_t remote_qp = 0;
  std::string address;
  std::string remote_address;
};

enum class Verb {
  write,
  write_immediate,
  send,
  send_immediate,
  read,
  fetch_add,
  compare_swap,
  receive
};

/// Testbed files and the agent's protocol have these names for the verbs, in their order.
inline constexpr std::array verb_names{"write", "write-immediate", "send",         "send-immediate",
                                       "read",  "fetch-add",       "compare-swap", "receive"};

/// `name` must be in `verb_names`.
inline Verb verb_named(const std::string& name) {
  return static_cast<Verb>(std::find(verb_names.begin(), verb_names.end(), name) -
                           verb_names.begin());
}

constexpr bool is_atomic(Verb verb) {
  return verb == Verb::fetch_add || verb == Verb::compare_swap;
}
constexpr bool has_immediate(Verb verb) {
  return verb == Verb::write_immediate || verb == Verb::send_immediate;
}
constexpr bool needs_receive(Verb verb) { return verb == Verb::send || has_immediate(verb); }

/// `count` work requests, each on the memory after that of the one before.
struct Work {
  Verb verb = Verb::write;
  std::uint32_t size = 8;
  std::uint32_t count = 1;
  std::uint32_t offset = 0;  ///< in the queue pair's own memory
  std::uint32_t qp = 0;
  std::uint64_t remote_address = 0;
  std::uint32_t r_key = 0;
  std::uint64_t operand = 1;  ///< immediate data, the addend, or the value to swap in
  std::uint64_t compare = 0;

  /// Atomics all go to one word, and each compare-and-swap counts it up.
  Work nth(std::uint32_t index) const {
    auto one = *this;
    one.count = 1;
    one.offset += index * size;
    if (!is_atomic(verb)) one.remote_address += std::uint64_t{index} * size;
    if (verb != Verb::fetch_add) one.operand += index;
    one.compare += index;
    return one;
  }
};

enum class Status {
  success,
  flushed,
  retry_exceeded,
  rnr_retry_exceeded,
  remote_invalid_request,
  remote_access,
  remote_operation,
  other_error
};

/// Returns the status for a value of `ibv_wc_status`, whose numbers many designs use too.
inline Status status_of_verbs(unsigned number) {
  static const std::map<unsigned, Status> known{{0, Status::success},
                                                {5, Status::flushed},
                                                {9, Status::remote_invalid_request},
                                                {10, Status::remote_access},
                                                {11, Status::remote_operation},
                                                {12, Status::retry_exceeded},
                                                {13, Status::rnr_retry_exceeded}};
  return known.contains(number) ? known.at(number) : Status::other_error;
}

inline const char* name(Status status) {
  static const std::vector<const char*> names{"success",
                                              "flushed",
                                              "retry exceeded",
                                              "RNR retry exceeded",
                                              "remote invalid request",
                                              "remote access error",
                                              "remote operational error",
                                              "another error"};
  return names.at(static_cast<std::size_t>(status));
}

struct Completion {
  Status status = Status::success;
  bool receive = false;
  std::uint32_t index = 0;  ///< of its work request, in its queue, from 0
  std::uint32_t size = 0;   ///< of what was received
  std::uint32_t immediate = 0;
};

struct MemoryRange {
  std::uint32_t qp = 0;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

using Counters = std::map<std::string, std::uint64_t>;

/// Bytes that differ with their place and the seed. Seed 0 gives zeros.
inline std::vector<std::uint8_t> memory_pattern(std::uint32_t seed, std::size_t size) {
  std::vector<std::uint8_t> bytes(size);
  for (auto& byte : bytes) {
    if (seed == 0) break;
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    byte = static_cast<std::uint8_t>(seed >> 16);
  }
  return bytes;
}

/// For how many bytes `memory` agrees with the pattern.
inline std::size_t agreeing_bytes(std::span<const std::uint8_t> memory, std::uint32_t seed) {
  const auto expected = memory_pattern(seed, memory.size());
  return std::mismatch(memory.begin(), memory.end(), expected.begin()).first - memory.begin();
}

}  // namespace wireproof
