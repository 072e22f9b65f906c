#pragma once

#include "engine/core/findings.h"
#include "engine/dialogue/roce/messages.h"
#include "engine/dialogue/roce/nic_link.h"
#include "harness/spec/roce.h"

namespace wireproof {

struct DialogueSettings {
  Duration reply_timeout{};
  Duration quiet_time{};      ///< that counts as silence
  std::uint32_t timeout = 0;  ///< the exponent, in cases that need the timer to run out
  std::optional<std::uint32_t> max_rewind;
};

/// A requirement, or its id.
struct Rule {
  Rule(const Requirement& given) : requirement(given) {}
  /// Throws InputError for an unknown id.
  Rule(const char* id);

  const Requirement& requirement;
};

/// The NIC's queue pair. What is not given is harmless: its timer does not run out in a case.
struct ConnectionOptions {
  std::optional<IpVersion> ip;   ///< IPv4 if both sides have it
  std::optional<Psn> first_psn;  ///< of both directions; random otherwise
  QpShape shape{.seed = 1};
  QpSettings settings{.timeout = 22};
};

class Dialogue;

/// A queue pair on the NIC, and the tester's end of it. An `expect` that is not met adds a failed
/// finding and throws Abandoned.
class Connection {
 public:
  Connection(Dialogue& dialogue, const ConnectionOptions& options);

  /// The PSN of the tester's `index`th request packet, and of the NIC's.
  Psn psn(std::int64_t index) const { return Psn(settings_.receive_psn) + index; }
  Psn nic_psn(std::int64_t index) const { return Psn(settings_.send_psn) + index; }
  std::uint32_t pmtu() const { return settings_.pmtu; }
  std::uint32_t hop_limit() const { return settings_.hop_limit; }
  const QpHandle& handle() const { return handle_; }
  const RocePath& path() const { return path_; }

  /// The packet for a short form, to be changed before it is sent.
  template <class Message>
  RocePacket packet(const Message& message) const {
    if constexpr (std::is_base_of_v<RocePacket, Message>) {
      return addressed(message);
    } else {
      return addressed(message.packet(handle_));
    }
  }
  template <class Message>
  Moment send(const Message& message) {
    return send_frame(encode_roce_frame(path_, packet(message)));
  }
  Moment send_frame(Buffer frame);

  /// The next packet. `patience` is added to the reply timeout.
  Heard expect(const Expected& expected, Rule rule, Duration patience = {});
  /// Nothing but a repeat of an ACK, for the quiet time or for `length`.
  void expect_silence(Rule rule, std::optional<Duration> length = {});
  /// The next packet, if one comes in time. It judges nothing.
  std::optional<Heard> receive(Duration timeout);
  const std::vector<Heard>& cnps() const { return mailbox_.cnps; }

  /// Has the NIC's host post work, aimed at the tester's memory. Returns when it was asked to.
  Time post(Work work) const;
  Work aimed(Work work) const;
  Completion expect_completion(Status status, Rule rule, Duration patience = {});
  /// Those that the host has by now, and that were not yet expected.
  const std::deque<Completion>& completions();
  Buffer memory(std::uint32_t offset, std::uint32_t size) const;
  std::uint32_t memory_size() const { return shape_.memory; }
  /// What the NIC's memory held at first.
  Buffer first_memory(std::uint32_t offset, std::uint32_t size) const;

  /// Adds a finding that cites the last packet heard or sent. If it is not `met`, it throws.
  void require(Rule rule, bool met, const std::string& expected, const std::string& observed);
  void add(Finding finding);

  /// From here on the tester's own RC peer holds this end, with memory of this pattern.
  RocePeer::QueuePair& hand_to_peer(std::uint32_t seed = 0);
  Mailbox& mailbox() { return mailbox_; }

 private:
  RocePacket addressed(RocePacket packet) const;
  bool is_aside(const Heard& heard);
  std::optional<Heard> next_but_acks_before(Psn psn, Time deadline);

  Dialogue& dialogue_;
  QpShape shape_;
  QpSettings settings_;
  RocePath path_;
  std::uint32_t own_qp_;
  Mailbox& mailbox_;
  QpHandle handle_;
  Ends ends_{};
  Psn unanswered_;  ///< the first of the tester's PSNs to which no response has been expected
  Psn unheard_;     ///< the first of the NIC's PSNs that it has not sent
  bool resend_invited_ = false;
  std::size_t last_frame_ = 0;
  std::deque<Completion> completions_;
};

/// A case in which the tester is a NIC's peer.
class Dialogue {
 public:
  Dialogue(CaseContext& context, const DialogueSettings& settings, const std::string& role,
           const std::vector<std::string>& listed);

  /// Shows that the NIC can be reached, runs the script, and puts the findings in the result.
  void run(const std::function<void(Dialogue&)>& script);
  /// The first and the last step of `run`.
  void open();
  void conclude();

  /// A new queue pair. The two names say which side of it the case is about.
  Connection& connect_to_responder(const ConnectionOptions& options = {});
  Connection& connect_to_requester(const ConnectionOptions& options = {}) {
    return connect_to_responder(options);
  }

  /// Runs a part whose findings bear this label, and whose failure does not end the case. Its
  /// queue pairs end with it.
  void part(const std::string& label, const std::function<void()>& script);
  /// Throws Unsupported unless `present`.
  void need(bool present, const std::string& what) const;
  void measure(const std::string& name, const Metric& figure);

  const DialogueSettings& settings() const { return settings_; }
  const NicSite& nic() const { return site_; }
  Loop& loop() const { return *context_.rig.loop; }
  NicLink& link() { return link_; }
  /// How much of an interval may have been spent in the port unseen.
  Duration timestamp_error() const { return site_.port.timestamp_error; }
  /// The tester's path to the NIC. Throws Unsupported if either lacks that IP version.
  RocePath path(std::optional<IpVersion> version);

 private:
  friend Connection;

  CaseContext& context_;
  DialogueSettings settings_;
  NicSite site_;
  Witness witness_;
  NicLink link_;
  std::unique_ptr<RunningTasks> attended_;
  OwnedQueuePairs owned_;  ///< after the link, which must work while they are destroyed
  std::deque<Connection> connections_;
  std::map<IpVersion, Mac> next_hops_;
  std::string label_;
};

}  // namespace wireproof
