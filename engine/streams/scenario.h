#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checkers/streams/failover.h"
#include "checkers/streams/stream_limits.h"
#include "harness/config/testbed.h"
#include "harness/wire/streams/stream_template.h"

namespace wireproof {

// The fields are described in harness/config/yang/wireproof-scenario.yang.

/// Every frame size between two bounds.
struct SizeRange {
  std::size_t least = 0;
  std::optional<std::size_t> most;  ///< Without it, the ports' MTU is the bound.
};

/// In a mix of sizes, this stands for the largest frame that the MTU of both ports allows.
inline constexpr std::size_t size_of_mtu = 0;

struct StreamSpec {
  std::string where;
  std::string from;
  std::string to;
  Rate rate;
  StreamFormat format;    ///< The port adds its own VLAN tag.
  bool names_ip = false;  ///< If it does not, the ports decide the version of IP.
  std::optional<std::size_t> frame_size;
  std::uint32_t flows = 1;
  std::uint32_t burst = 1;
  std::uint8_t dscp = 0;
  std::uint8_t priority = 0;
  Ecn ecn = Ecn::ect0;
  /// With one of these, it stands for a stream for each value of the field.
  bool has_every_dscp = false;
  bool has_every_ecn = false;
  std::vector<IpAddress> segments;
  SrhForm srh = SrhForm::reduced;
  std::shared_ptr<const StreamTemplate> pattern;  ///< The format points into it.
  /// With one of these, `frame_size` is a size that the ports must take in any case.
  std::vector<std::size_t> size_mix;
  std::optional<SizeRange> size_range;
  /// For a stream that `all` stands for, these are as in StreamPlan. Such streams share the rate.
  std::optional<std::uint32_t> sharers;
  double turn = 0;
  std::string name;                      ///< If it is not empty, the stream has figures of its own.
  std::shared_ptr<const Limits> limits;  ///< It is null if the scenario's limits hold.
};

/// How a `random` step draws its faults.
struct Draw {
  std::uint32_t at_once = 1;
  std::optional<std::uint32_t> seed;  ///< Without it, the run's seed decides.
};

struct Step {
  /// It is empty for a wait. In a step with parts, it is that of the first.
  std::optional<FaultKind> fault;
  std::string where;
  std::string target;
  Duration length{};  ///< A wait, a flap or a black hole lasts this long.
  std::uint16_t count = 1;
  Duration hold = 1s;
  Limit max_outage;
  bool has_default_outage = false;  ///< Nobody chose the value of `max_outage`.
  Limit max_link_up_time;
  bool silent = false;  ///< The link's fault is a black hole.
  std::string kind = "cold";
  bool upgrade = false;
  std::string image;
  std::string version;
  /// These faults start together or, with `draw`, are those to choose from.
  std::vector<Step> parts;
  std::optional<Draw> draw;
  Duration length_spread{};  ///< A fault that is drawn lasts up to this much longer than `length`.

  /// Returns its parts, or else the step itself. A wait has no fault.
  std::span<const Step> faults() const {
    return parts.empty() ? std::span(this, fault ? 1 : 0) : std::span(parts);
  }
  /// Returns whether its fault stays in force after it.
  bool lasts() const { return fault == FaultKind::link_down; }
};

struct Search {
  std::vector<std::size_t> frame_sizes;
  double resolution = 0;
  RateLimit min_throughput;
};

struct FullMethod {
  std::string name;
  Duration duration{};
};

struct Scenario {
  std::string id;
  std::string title;
  std::string where;
  Settings settings;
  std::vector<StreamSpec> streams;
  std::vector<std::string> needs;
  Duration duration{};
  Duration delay_threshold{};
  Duration recovery_timeout{};
  unsigned attempts = 1;
  std::optional<FullMethod> full_method;
  std::vector<Step> timeline;
  std::optional<Search> search;
  Limits limits;

  const Limits& limits_of(const StreamSpec& stream) const {
    return stream.limits ? *stream.limits : limits;
  }
  /// Returns the most loss and reordering that any stream is allowed.
  Limits loosest_limits() const;
  /// Returns the requirements that it judges, in the order of their ids.
  std::vector<Requirement> requirements() const;
  /// Returns for each phase of its traffic whether it is steady. The first is the warm-up.
  std::vector<bool> phases() const;
};

/// Throws InputError, with the line, for a port, link or device that the testbed does not have.
void require_names(const Scenario& scenario, const Testbed& testbed);

/// Throws InputError.
Scenario read_scenario(Node document, const Settings& overrides);

}  // namespace wireproof
