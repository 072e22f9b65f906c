#pragma once

#include "generators/collectives/schedule.h"
#include "harness/run/case.h"

namespace wireproof {

enum class RankProtocol { roce, mrc, portals };

/// The tester's ports that play one rank: those of an endpoint, or else a single one.
struct Rank {
  std::string name;
  std::vector<const PortConfig*> ports;
};

/// Those of every tester host, in the order of the testbed. Throws Unsupported for fewer than two.
std::vector<Rank> ranks_of(const Testbed& testbed);

/// One or more jobs that run at once. Every tester host is given the same.
struct JobSpec {
  RankProtocol protocol{};
  Collective collective{};
  Algorithm algorithm{};
  std::uint64_t size = 0;  ///< as nccl-tests counts it
  std::uint32_t iterations = UINT32_MAX;
  std::vector<std::vector<std::uint32_t>>
      groups;                ///< each job's ranks, by their places in `ranks_of`
  std::uint32_t window = 0;  ///< the bytes that may be under way to one peer
  std::int64_t timeout = 0;  ///< of the peers, in ns
  std::int64_t base_rtt = 0;
  double load = 1;
  std::uint8_t dscp = 0;
  std::uint32_t seed = 0;    ///< draws the source ports
  std::uint32_t serial = 0;  ///< keeps an earlier job's stragglers out
  bool pinned = false;       ///< the low bits of a source port count the ranks of the sender's leaf
  bool hollow = false;       ///< one element stands for a packet's payload
  std::uint32_t pmtu = 4096;

  std::uint32_t element_size() const { return hollow ? pmtu : 4; }
  /// The size is rounded down to whole elements for each rank, but never to none.
  ScheduleShape shape(std::size_t ranks) const;
  double true_size(std::size_t ranks) const {
    return static_cast<double>(shape(ranks).elements) * element_size();
  }
};

struct JobProgress {
  std::uint64_t iterations = UINT64_MAX;  ///< that every rank has done
  std::uint64_t steps = 0;
  bool failed = false;
};

struct JobReport {
  /// By place. Times are on the leader's clock, and the peers in `transit` are places too.
  std::map<std::uint32_t, RankOutcome> ranks;
  std::int64_t start = 0;
  std::int64_t clock_error = 0;
  std::int64_t stalled = 0;  ///< the most by which a tester host fell behind
  std::uint64_t lost = 0;    ///< by the tester's own ports
  std::uint64_t frames = 0;
};

/// The ranks of a job that this process plays. They work whenever the case waits.
class LocalJob {
 public:
  /// Throws Unsupported or Inconclusive.
  LocalJob(CaseContext& context, const JobSpec& spec);
  LocalJob(const LocalJob&) = delete;
  LocalJob& operator=(const LocalJob&) = delete;
  ~LocalJob();

  void start();
  JobProgress progress() const;
  JobReport finish();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// The same on every tester host. Each call throws TesterError if one of them does not answer.
class Job {
 public:
  /// It is running when this returns.
  Job(CaseContext& context, JobSpec spec);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  /// Returns false if a connection ends, or nothing moves for `patience`.
  bool await(std::uint64_t iterations, Duration patience);
  std::uint64_t iterations_done() { return progress().iterations; }
  JobReport finish();

 private:
  struct Offset {
    std::int64_t value = 0;
    std::int64_t error = INT64_MAX;
  };

  JobProgress progress();
  Offset measure_offset(std::size_t helper);

  CaseContext& context_;
  std::optional<LocalJob> own_;
  std::vector<Offset> offsets_;  ///< by helper, from 1
};

/// Has each helper open its ports, and confirms that each port has one owner. Throws TesterError.
void check_workers(Rig& rig);
/// What a helper does, until it is dismissed. `open_ports` may throw.
void help_leader(Rig& rig, const std::function<void()>& open_ports);

}  // namespace wireproof
