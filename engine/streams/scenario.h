#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checkers/streams/failover.h"
#include "harness/config/testbed.h"
#include "harness/wire/streams/stream_template.h"

namespace wireproof {

// The fields are described in harness/config/yang/wireproof-scenario.yang.

struct StreamSpec {
  std::string where;
  std::string from;
  std::string to;
  Rate rate;
  StreamFormat format;  ///< a VLAN tag is for the port to add
  std::optional<std::size_t> frame_size;
  std::uint32_t flows = 1;
  std::uint32_t burst = 1;
  std::uint8_t dscp = 0;
  std::uint8_t priority = 0;
  Ecn ecn = Ecn::ect0;
  std::vector<IpAddress> segments;
  SrhForm srh = SrhForm::reduced;
  std::shared_ptr<const StreamTemplate> pattern;  ///< that the format points into
};

struct Step {
  std::optional<FaultKind> fault;  ///< none for a wait
  std::string where;
  std::string target;
  Duration length{};  ///< of a wait, a flap or a black hole
  std::uint16_t count = 1;
  Duration hold = 1s;
  std::optional<Duration> max_outage;
  std::optional<Duration> max_link_up_time;
  bool silent = false;  ///< the link's fault is a black hole
  std::string kind = "cold";
  bool upgrade = false;
  std::string image;
  std::string version;

  /// Its fault stays in force after it.
  bool lasts() const { return fault == FaultKind::link_down; }
};

struct Search {
  std::vector<std::size_t> frame_sizes;
  double resolution = 0;
  std::optional<Rate> min_throughput;
};

struct Limits {
  double max_loss = 0;
  double max_reordered = 0;
  // A case can ask for these figures, and leave their limits to a setting that has no value.
  bool latency_asked = false;
  bool bandwidth_asked = false;
  std::optional<Duration> max_latency;
  std::optional<Rate> min_bandwidth;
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

  /// The ids of the requirements that it judges.
  std::vector<std::string> requirements() const;
  /// For each phase of its traffic, whether it is steady. The first is the warm-up.
  std::vector<bool> phases() const;
};

/// Throws InputError, with the line, for a port, link or device that the testbed does not have.
void require_names(const Scenario& scenario, const Testbed& testbed);

/// Throws InputError.
Scenario read_scenario(Node document, const Settings& overrides);

}  // namespace wireproof
