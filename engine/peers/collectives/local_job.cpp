#include "engine/peers/collectives/rank_peers.h"

namespace wireproof {
namespace {

constexpr std::uint32_t pieces_in_window = 8;
/// A job's queue pairs are numbered by their peers' places, from a multiple of this.
constexpr std::uint32_t most_ranks = 16384;

IpVersion common_version(const std::vector<Rank>& ranks, const JobSpec& spec) {
  for (const auto version : {IpVersion::v4, IpVersion::v6}) {
    const auto has_it = [&](const Rank& rank) {
      const auto& port = *rank.ports.front();
      return port.ip.contains(version) && (port.ip.at(version).gateway || port.next_hop_mac);
    };
    if (std::ranges::all_of(ranks, has_it)) return version;
    if (spec.hollow || spec.protocol == RankProtocol::portals)
      throw Unsupported("it needs an IPv4 address and a gateway on every port");
  }
  throw Unsupported("it needs an address and a gateway on every port, all of one IP version");
}

std::uint16_t source_port_for(const JobSpec& spec, const std::vector<Rank>& ranks,
                              std::uint32_t from, std::uint32_t to) {
  const auto is_beside = [&](const Rank& other) {
    return other.ports.front()->cabled_to == ranks[from].ports.front()->cabled_to;
  };
  if (spec.pinned)
    return static_cast<std::uint16_t>(
        0xc000 + std::count_if(ranks.begin(), ranks.begin() + from, is_beside));
  return static_cast<std::uint16_t>(
      0xc000 | std::minstd_rand((spec.seed ^ (from * most_ranks + to)) * 2654435761U)() >> 8);
}

}  // namespace

std::vector<Rank> ranks_of(const Testbed& testbed) {
  std::vector<Rank> ranks;
  std::map<std::string, std::size_t> places;
  for (const auto& port : testbed.ports_of_all_hosts()) {
    const auto& name = port.endpoint.empty() ? port.name : port.endpoint;
    if (!port.cabled_to.empty() && !testbed.device(port.cabled_to).is_switch()) continue;
    if (places.emplace(name, ranks.size()).second) ranks.push_back({name});
    ranks[places[name]].ports.push_back(&port);
  }
  if (ranks.size() < 2) throw Unsupported("it needs two tester ports on a fabric");
  return ranks;
}

ScheduleShape JobSpec::shape(std::size_t ranks) const {
  const auto share = std::max<std::uint64_t>(size / element_size() / ranks, 1);
  return {collective, algorithm, static_cast<std::uint32_t>(ranks),
          static_cast<std::uint32_t>(share * ranks),
          std::max(window / pieces_in_window / pmtu, 1U) * pmtu / element_size()};
}

/// A peer, with the program that it carries.
class PlayedRank final : public Speaker {
 public:
  std::unique_ptr<RankPeer> peer;
  std::optional<RankProgram> program;
  const std::vector<std::uint32_t>* group = nullptr;
  std::size_t host = 0;
  std::uint64_t frames = 0;

  void take(std::size_t plane, const RxFrame& frame) override {
    ++frames;
    peer->take(plane, frame);
    program->advance(frame.time.time_since_epoch().count());
  }
  std::optional<Outgoing> next(unsigned ready, Time now) override { return peer->next(ready, now); }
  Time timer() const override { return peer->timer(); }
};

struct LocalJob::Parts {
  Parts(CaseContext& case_context, JobSpec given)
      : context(case_context), spec(std::move(given)), board(context) {}

  CaseContext& context;
  JobSpec spec;
  std::vector<Rank> ranks = ranks_of(context.rig.testbed);
  IpVersion version = common_version(ranks, spec);
  Switchboard board;
  std::map<std::uint32_t, PlayedRank> played;  ///< by place
  std::unique_ptr<RunningTasks> running;
  Time start;

  void play(const std::vector<std::uint32_t>& group, std::uint32_t number) {
    const auto place = group[number];
    auto ports = ranks.at(place).ports;
    if (!context.rig.ports.contains(ports.front()->name)) return;
    if (spec.protocol != RankProtocol::mrc) ports.resize(1);
    auto& rank = played[place];
    rank.group = &group;
    rank.host = board.add(ports, beyond_any_subnet(version), spec.load);
    rank.peer = make_rank_peer(spec, board.ports(rank.host));
    auto plan = plan_rank(spec.shape(group.size()), number);
    plan.iterations = spec.iterations;
    const auto address = [&](std::uint32_t of) {
      return ranks.at(of).ports.front()->ip.at(version).address.address;
    };
    const auto first_qp = (1 + spec.serial % 1000) * most_ranks;
    std::vector<RankLink> links;
    for (const auto peer : peers_in(plan)) {
      const auto other = group[peer];
      const RankPeer::Route route{first_qp + other,
                                  first_qp + place,
                                  {address(place), address(other)},
                                  source_port_for(spec, ranks, place, other),
                                  plan.memory()};
      links.push_back({peer, route.qp, rank.peer->connect(route)});
    }
    rank.program.emplace(std::move(plan), links, *rank.peer, Verb::write_immediate);
  }
};

LocalJob::LocalJob(CaseContext& context, const JobSpec& spec)
    : parts_(std::make_unique<Parts>(context, spec)) {
  for (const auto& group : parts_->spec.groups) {
    for (std::uint32_t number = 0; number < group.size(); ++number) parts_->play(group, number);
  }
  for (auto& [place, rank] : parts_->played) parts_->board.connect(rank.host, rank);
}

LocalJob::~LocalJob() = default;

void LocalJob::start() {
  auto& loop = *parts_->context.rig.loop;
  parts_->start = loop.now();
  for (auto& entry : parts_->played)
    entry.second.program->advance(parts_->start.time_since_epoch().count());
  parts_->running = loop.attend(parts_->board);
}

JobProgress LocalJob::progress() const {
  JobProgress progress;
  for (const auto& [place, rank] : parts_->played) {
    progress.iterations =
        std::min<std::uint64_t>(progress.iterations, rank.program->outcome.ends.size());
    progress.steps += rank.program->steps_done;
    progress.failed = progress.failed || !rank.program->outcome.failure.empty();
  }
  return progress;
}

JobReport LocalJob::finish() {
  parts_->running.reset();
  JobReport report{.start = parts_->start.time_since_epoch().count(),
                   .stalled = parts_->board.stalled().count(),
                   .lost = parts_->board.own_losses()};
  for (const auto& [place, rank] : parts_->played) {
    auto& outcome = report.ranks[place] = rank.program->outcome;
    outcome.transit.clear();
    for (const auto& [peer, time] : rank.program->outcome.transit)
      outcome.transit[(*rank.group)[peer]] = time;
    report.frames += rank.frames;
  }
  return report;
}

}  // namespace wireproof
