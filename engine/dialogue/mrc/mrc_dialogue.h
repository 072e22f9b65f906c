#pragma once

#include <utility>

#include "engine/dialogue/mrc/mrc_link.h"
#include "engine/dialogue/roce/dialogue.h"
#include "harness/config/settings.h"
#include "harness/spec/mrc.h"

namespace wireproof {

struct MrcDialogueSettings {
  Duration reply_timeout{};
  Duration quiet_time{};
  Duration recovery_timeout{};
  std::uint32_t timeout = 0;  ///< the exponent, in cases that need the timer to run out
  std::optional<double> max_needless_resends;
  MrcReadings readings;  ///< for what the traffic does not show
};

/// The NIC's queue pair. What is not given is harmless: its timer does not run out in a case.
struct MrcOptions {
  std::optional<IpVersion> ip;
  std::optional<Psn> first_psn;  ///< of both directions; random otherwise
  QpShape shape{.memory = 1 << 19, .seed = 1, .depth = 128};
  MrcSettings settings;
};

class MrcDialogue;

/// A queue pair on the NIC, and the tester's end of it. A requirement that is not met adds a
/// finding and throws Abandoned.
class MrcConnection {
 public:
  MrcConnection(MrcDialogue& dialogue, const MrcOptions& options, bool nic_sends);
  MrcConnection(const MrcConnection&) = delete;
  MrcConnection& operator=(const MrcConnection&) = delete;
  ~MrcConnection();

  MrcDialogue& t;
  MrcSettings settings;
  QpShape shape;
  std::uint32_t own_qp;
  MrcMailbox& box;
  QpHandle handle;

  /// The tester's own end, whose responder answers the NIC.
  MrcState& own() const;
  /// Has the NIC's host post work, aimed at the tester's memory.
  void post(Work work) const;
  Buffer memory(std::uint32_t offset, std::uint32_t size) const;
  std::uint32_t memory_size() const { return shape.memory; }
  /// Those that the host has by now, and that were not yet expected.
  const std::deque<Completion>& completions();
  std::deque<Completion> take_completions() { return std::exchange(completions_, {}); }
  Completion expect_completion(Status status, const Requirement& rule, Duration patience = {});

  /// Adds a finding that cites `packet`, or else the latest frame.
  void require(const Requirement& rule, bool met, const std::string& expected,
               const std::string& observed, const MrcHeard* packet = nullptr);
  void add(const Requirement& rule, Verdict verdict, const std::string& expected,
           const std::string& observed, const MrcHeard* packet = nullptr);

 private:
  Ends ends_{};
  std::deque<Completion> completions_;
};

/// A case in which the tester is an MRC NIC's peer, on each of its planes.
class MrcDialogue {
 public:
  MrcDialogue(CaseContext& context, const MrcDialogueSettings& given, const std::string& role,
              const std::vector<std::string>& listed);

  /// Finds how the NIC reads the disputed points, runs the script, and puts the findings in the
  /// result.
  void run(const std::function<void(MrcDialogue&)>& script);
  /// The first and the last step of `run`.
  void open();
  void conclude();
  /// Runs a part whose findings bear this label, and whose failure does not end the case. Its queue
  /// pairs must end with it. One that the NIC cannot do is left out.
  void part(const std::string& label, const std::function<void()>& script);
  /// Throws Unsupported unless `present`.
  void need(bool present, const std::string& what) const;
  bool offers(const std::string& capability) const {
    return config.capabilities.contains(capability);
  }
  bool has_host() const { return !config.fixed; }
  /// Those that the NIC can use with its profile.
  std::vector<IpVersion> versions() const;
  void infer(Disputed point, bool other) { inferred_[point] = other; }
  const MrcReadings& readings() const { return link.peer.profile.readings; }
  bool await(const std::function<bool()>& condition, Duration patience = {}) const {
    return loop.run_for(condition, settings.reply_timeout + patience);
  }
  void pause() const { loop.sleep(settings.quiet_time); }

  CaseContext& context;
  Loop& loop;
  MrcDialogueSettings settings;
  NicSite site;
  const MrcConfig& config;
  Witness witness;
  MrcLink link;

 private:
  friend MrcConnection;
  /// Every packet of the NIC is held to these two, which need the testbed's declarations.
  struct Watched {
    std::size_t packets = 0;
    std::optional<MrcHeard> breach;
  };

  IpHeader route(std::optional<IpVersion> version);

  bool answers_on(std::uint16_t port);
  void watch(const MrcHeard& packet);

  std::unique_ptr<RunningTasks> attended_;
  OwnedQueuePairs owned_;  ///< after the link, which must work while they are destroyed
  std::optional<IpVersion> resolved_;
  std::string label_;
  std::size_t findings_ = 0;
  std::vector<std::string> left_out_;
  MrcReadings inferred_;
  Watched classes_;
  Watched udp_port_;
};

}  // namespace wireproof
