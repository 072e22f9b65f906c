#include <algorithm>

#include "engine/peers/collectives/rank_peers.h"

namespace wireproof {
namespace {

constexpr std::uint32_t messages_in_window = 8;
/// A job's queue pairs are numbered by their peers' places, from a multiple of this.
constexpr std::uint32_t most_ranks = 16384;
/// This many such multiples fit the 24 bits of a queue pair's number.
constexpr std::uint32_t qp_ranges = 1000;
/// Knuth's multiplicative hash spreads neighbouring numbers over all 32 bits.
constexpr std::uint32_t golden_ratio_hash = 2654435761U;

IpVersion common_version(const std::vector<PlayedHost>& ranks, const JobSpec& spec) {
  // A rank without a gateway finds its peers by ARP, for which they must be on this tester host.
  const auto is_on_bridge = [&](const PlayedHost& rank, IpVersion version) {
    const auto& port = *rank.ports.front();
    const auto is_neighbour = [&](const PlayedHost& other) {
      const auto& ip = other.ports.front()->ip;
      return ip.contains(version) &&
             port.ip.at(version).address.contains(ip.at(version).address.address);
    };
    return rank.ports.size() == 1 && port.host.empty() && std::ranges::all_of(ranks, is_neighbour);
  };
  for (const auto version : {IpVersion::v4, IpVersion::v6}) {
    const auto has_it = [&](const PlayedHost& rank) {
      const auto& port = *rank.ports.front();
      return port.ip.contains(version) && (port.is_routed(version) || is_on_bridge(rank, version));
    };
    if (std::ranges::all_of(ranks, has_it)) return version;
    if (spec.hollow || spec.protocol == RankProtocol::portals)
      throw Unsupported("it needs an IPv4 address on every port, with a gateway or in one subnet");
  }
  throw Unsupported("it needs one IP version on every port, with a gateway or in one subnet");
}

std::uint16_t source_port_for(const JobSpec& spec, const std::vector<PlayedHost>& ranks,
                              std::uint32_t from, std::uint32_t to) {
  if (spec.pinned) {
    const auto shares_leaf = [&](const PlayedHost& other) {
      return other.ports.front()->cabled_to == ranks[from].ports.front()->cabled_to;
    };
    const auto place_on_leaf = std::count_if(ranks.begin(), ranks.begin() + from, shares_leaf);
    return static_cast<std::uint16_t>(first_dynamic_port + place_on_leaf);
  }
  const auto flow = from * most_ranks + to;
  std::minstd_rand random((spec.seed ^ flow) * golden_ratio_hash);
  return static_cast<std::uint16_t>(first_dynamic_port | random() >> 8);
}

}  // namespace

std::vector<PlayedHost> ranks_of(const Testbed& testbed) {
  std::vector<PlayedHost> ranks;
  std::map<std::string, std::size_t> places;
  for (const auto& port : testbed.ports) {
    const auto& name = port.endpoint.empty() ? port.name : port.endpoint;
    if (!port.cabled_to.empty() && !testbed.device(port.cabled_to).is_switch()) continue;
    if (places.emplace(name, ranks.size()).second) ranks.push_back({.name = name});
    ranks[places[name]].ports.push_back(&port);
  }
  if (ranks.size() < 2) throw Unsupported("it needs two tester ports on a fabric");
  return ranks;
}

ScheduleShape JobSpec::shape(std::size_t ranks) const {
  const auto elements_per_rank = std::max<std::uint64_t>(size / element_size() / ranks, 1);
  const auto packets_per_message = std::max(window / messages_in_window / pmtu, 1U);
  return {.collective = collective,
          .algorithm = algorithm,
          .ranks = static_cast<std::uint32_t>(ranks),
          .elements = static_cast<std::uint32_t>(elements_per_rank * ranks),
          .piece = packets_per_message * pmtu / element_size()};
}

/// A rank's transport, with the program that uses it.
class alignas(cache_line_size) LocalJob::RankEndpoint final : public Endpoint {
 public:
  std::unique_ptr<RankPeer> peer;
  std::optional<RankProgram> program;
  const RankGroup* group = nullptr;
  std::uint64_t frames = 0;

  void receive(std::size_t plane, const RxFrame& frame) override {
    ++frames;
    last_arrival_ = frame.time;
    peer->receive(plane, frame);
  }
  void end_burst() override {
    peer->end_burst();
    if (last_arrival_ != never) run_program(std::exchange(last_arrival_, never));
  }
  bool next_frame(PlaneMask ready, Time now, Outgoing& outgoing) override {
    const bool has_frame = peer->next_frame(ready, now, outgoing);
    resent_.store(peer->resent(), std::memory_order_relaxed);
    return has_frame;
  }
  Time next_timer() const override { return peer->next_timer(); }

  void run_program(Time now) {
    program->advance(now.time_since_epoch().count());
    iterations_.store(program->outcome.ends.size(), std::memory_order_relaxed);
    steps_.store(program->steps_done, std::memory_order_relaxed);
    failed_.store(!program->outcome.failure.empty(), std::memory_order_relaxed);
  }
  /// The case may call it while the rank runs on another thread.
  JobProgress progress() const {
    return {.iterations = iterations_, .steps = steps_, .resent = resent_, .failed = failed_};
  }

 private:
  Time last_arrival_ = never;  ///< It is `never` once the program has seen all that arrived.
  std::atomic<std::uint64_t> iterations_ = 0;
  std::atomic<std::uint64_t> steps_ = 0;
  std::atomic<std::uint64_t> resent_ = 0;
  std::atomic<bool> failed_ = false;
};

LocalJob::LocalJob(Attempt& attempt, JobSpec spec)
    : attempt_(attempt),
      spec_(std::move(spec)),
      ranks_(ranks_of(attempt.rig.testbed)),
      version_(common_version(ranks_, spec_)),
      pools_(std::in_place, attempt) {
  for (const auto& group : spec_.groups) {
    for (std::uint32_t number = 0; number < group.size(); ++number) add_rank(group, number);
  }
}

LocalJob::~LocalJob() = default;

/// Adds the rank with this number in its group, unless its ports are on another tester host.
void LocalJob::add_rank(const RankGroup& group, std::uint32_t number) {
  const auto place = group[number];
  auto ports = ranks_.at(place).ports;
  if (!ports.front()->is_on_this_host()) return;
  if (spec_.protocol != RankProtocol::mrc) ports.resize(1);
  auto& pool = pools_.value().next_pool();
  const auto host = pool.add(ports, spec_.load);
  endpoints_[place] = std::make_unique<RankEndpoint>();
  auto& endpoint = *endpoints_[place];
  endpoint.group = &group;
  endpoint.peer = make_rank_peer(spec_, pool.ports(host));
  pool.attach(host, endpoint);

  auto plan = plan_rank(spec_.shape(group.size()), number);
  plan.iterations = spec_.iterations;
  const auto address_of = [&](std::uint32_t rank) {
    return ranks_.at(rank).ports.front()->ip.at(version_).address.address;
  };
  std::vector<IpAddress> peers;
  for (const auto peer : peers_in(plan)) peers.push_back(address_of(group[peer]));
  pool.ports(host).resolve_paths(version_, peers);
  const auto first_qp = (1 + spec_.serial % qp_ranges) * most_ranks;
  std::vector<RankLink> links;
  for (const auto peer : peers_in(plan)) {
    const auto remote = group[peer];
    const RankPeer::Route route{
        .qp = first_qp + remote,
        .remote_qp = first_qp + place,
        .ip = {.source = address_of(place), .destination = address_of(remote)},
        .source_port = source_port_for(spec_, ranks_, place, remote),
        .memory = plan.memory()};
    links.push_back({.peer = peer, .qp = route.qp, .remote = endpoint.peer->connect(route)});
  }
  endpoint.program.emplace(std::move(plan), links, *endpoint.peer, Verb::write_immediate);
}

void LocalJob::start() {
  start_ = attempt_.loop.now();
  for (const auto& [place, endpoint] : endpoints_) endpoint->run_program(start_);
  pools_.value().start();
}

JobProgress LocalJob::progress() const {
  JobProgress progress;
  for (const auto& [place, endpoint] : endpoints_) {
    const auto of_rank = endpoint->progress();
    progress.iterations = std::min(progress.iterations, of_rank.iterations);
    progress.steps += of_rank.steps;
    progress.resent += of_rank.resent;
    progress.failed = progress.failed || of_rank.failed;
  }
  return progress;
}

JobReport LocalJob::finish() {
  if (pools_) pools_->finish();
  pools_.reset();
  JobReport report{.start_ns = start_.time_since_epoch().count()};
  for (const auto& [place, endpoint] : endpoints_) {
    auto outcome = endpoint->program->outcome;
    for (const auto& [peer, seconds] : std::exchange(outcome.transit, {}))
      outcome.transit[(*endpoint->group)[peer]] = seconds;
    report.ranks[place] = std::move(outcome);
    report.frames += endpoint->frames;
  }
  return report;
}

}  // namespace wireproof
