#include <fmt/core.h>

#include "checkers/mrc/entropy_plot.h"
#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/mrc/to_requester.h"

namespace wireproof {
namespace {

constexpr std::uint32_t transfer_packets = 512;
/// Of each entropy value in a sample, and the most packets that a sample has.
constexpr std::size_t uses_per_sample = 100;
constexpr std::size_t largest_sample = 12'000;

/// What tells one of the NIC's entropy values from another.
std::uint32_t value_of(const MrcDatagram& packet) {
  return MrcReadings().entropy(packet.source_port, packet.ip.flow_label);
}

/// Transfers that show how often each entropy value is used. One of those is the victim.
class Spray {
 public:
  explicit Spray(MrcDialogue& t) : qp(t, with_retries(timed(t), 7, endless_retries)) {
    transfer();
    victim = qp.box.data.front();
    std::set<std::uint32_t> values;
    for (const auto& packet : qp.box.data) values.insert(value_of(packet));
    t.need(values.size() >= 4, "that uses at least 4 entropy values");
    size_ = std::min(uses_per_sample * values.size(), largest_sample);
    usual = sample();
    if (uses(usual) < uses_per_sample / 4)
      throw Inconclusive("the NIC uses each entropy value too seldom for its share to show");
  }

  using Sample = std::map<std::uint32_t, std::size_t>;
  Sample sample() {
    const auto first = qp.box.data.size();
    while (qp.box.data.size() < first + size_) transfer();
    Sample counts;
    for (auto i = first; i < first + size_; ++i) ++counts[value_of(qp.box.data[i])];
    return counts;
  }
  std::size_t uses(const Sample& counts) const {
    return counts.contains(value_of(victim)) ? counts.at(value_of(victim)) : 0;
  }
  bool hits(const MrcDatagram& packet) const { return value_of(packet) == value_of(victim); }
  std::string change(const Sample& counts) const {
    return fmt::format("the source port {} carried {} of {} packets, and {} before",
                       victim.source_port, uses(counts), size_, uses(usual));
  }

  void transfer() {
    qp.post_packets(transfer_packets);
    const auto patience = 8 * mrc_timeout(qp.settings.timeout);
    must_complete != nullptr ? qp.expect_done(*must_complete, patience) : qp.finish(patience);
  }

  ToRequester qp;
  MrcHeard victim;
  Sample usual;
  const Requirement* must_complete = nullptr;

 private:
  std::size_t size_ = 0;
};

bool is_declared_as(const Entropy& declared, const MrcHeard& packet) {
  const bool same_label =
      declared.flow_label == 0 || (packet.ip.flow_label & 0xffff) == declared.flow_label;
  if (declared.segments.empty()) return declared.source_port == packet.source_port && same_label;
  return packet.tunnel && packet.tunnel->ip.destination == declared.segments.front();
}

void data_rotates_over_the_profile(MrcDialogue& t) {
  ToRequester qp(t);
  const auto& declared = t.config.entropies;
  do {
    qp.post_packets(transfer_packets);
    qp.finish();
  } while (qp.box.data.size() < 8 * declared.size() && t.has_host());
  std::set<std::size_t> used;
  for (const auto& packet : qp.box.data) {
    const auto found = std::ranges::find_if(
        declared, [&](const Entropy& one) { return is_declared_as(one, packet); });
    const auto place =
        fmt::format("{} took the source port {}", describe(packet), packet.source_port);
    if (!declared.empty() && found == declared.end())
      qp.require(mrc::rotates, false, "a value of the declared profile", place, &packet);
    if (!declared.empty() && found->denied)
      qp.require(mrc::spares_denied, false, "no data on a denied value", place, &packet);
    used.insert(declared.empty() ? value_of(packet) : found - declared.begin());
  }
  const std::size_t denied = std::ranges::count(declared, true, &Entropy::denied);
  qp.add(mrc::spares_denied, denied != 0 ? Verdict::pass : Verdict::skip,
         "no data on a denied value",
         denied != 0 ? "there was none" : "the testbed declares none as denied");
  // A NIC may keep only a part of a large profile active.
  const auto least =
      declared.empty() ? 2 : std::min<std::size_t>((declared.size() - denied + 1) / 2, 32);
  t.context.result.metrics["entropy-values"] = {static_cast<double>(used.size()), "values"};
  qp.require(mrc::rotates, used.size() >= least, fmt::format("at least {} entropy values", least),
             fmt::format("{} packets took {} entropy values", qp.box.data.size(), used.size()));
}

void queue_pairs_rotate_apart(MrcDialogue& t) {
  std::deque<ToRequester> pairs;
  std::set<std::vector<std::uint32_t>> orders;
  std::set<std::uint32_t> values;
  // Three, since two may start alike by chance.
  for (int i = 0; i < 3; ++i) pairs.emplace_back(t);
  for (auto& qp : pairs) {
    qp.post_packets(32);
    qp.finish();
    std::vector<std::uint32_t> order;
    for (std::int64_t index = 0; index <= qp.highest_index(); ++index)
      order.push_back(value_of(*qp.await_copy(index, 1)));
    orders.insert(order);
    values.insert(order.begin(), order.end());
  }
  t.need(values.size() >= 4, "that uses at least 4 entropy values");
  pairs.back().require(
      mrc::rotates_apart, orders.size() > 1, "different orders",
      fmt::format("3 queue pairs took the entropy values in {} orders", orders.size()));
}

void expect_skipping(MrcDialogue& t, bool falls,
                     const std::function<void(ToRequester&, MrcDatagram&)>& congest) {
  Spray spray(t);
  auto& qp = spray.qp;
  qp.box.passes_in = [&](MrcDatagram& packet) {
    if (packet.is_data() && spray.hits(packet) && !packet.retransmit) congest(qp, packet);
    return true;
  };
  const auto during = spray.sample();
  const auto share = [&](const Spray::Sample& sample) {
    return static_cast<double>(spray.uses(sample)) / static_cast<double>(spray.uses(spray.usual));
  };
  qp.require(mrc::skips_congested, falls ? share(during) < 0.85 : share(during) > 0.6,
             falls ? "a smaller share" : "the same share", spray.change(during));
  qp.box.passes_in = nullptr;
  Spray::Sample after;
  t.loop.ask_until([&] { return share(after = spray.sample()) > 0.7; }, t.settings.recovery_timeout,
                   t.settings.recovery_timeout / 4);
  qp.require(mrc::skips_congested, share(after) > 0.7, "its share back", spray.change(after));
}

void congested_path_is_skipped(MrcDialogue& t) {
  t.part("CE", [&] {
    expect_skipping(t, true,
                    [](ToRequester&, MrcDatagram& packet) { packet.outer().ecn = Ecn::ce; });
  });
  t.part("trims", [&] {
    expect_skipping(t, true,
                    [](ToRequester& qp, MrcDatagram& packet) { qp.feign_trim(packet, false); });
  });
  t.part("trims at the last hop", [&] {
    expect_skipping(t, false,
                    [](ToRequester& qp, MrcDatagram& packet) { qp.feign_trim(packet, true); });
  });
}

/// With `elsewhere`, the word comes on another plane, and with the ports of another entropy value.
void expect_leaving(MrcDialogue& t, const Requirement& rule, bool elsewhere) {
  Spray spray(t);
  auto& qp = spray.qp;
  const auto carrier = std::ranges::find_if(
      qp.box.data, [&](const MrcHeard& packet) { return packet.plane != spray.victim.plane; });
  t.need(!elsewhere || carrier != qp.box.data.end(), "that sends on two planes");
  const auto way = qp.own().way_back(elsewhere ? *carrier : spray.victim);
  const auto named = t.readings().entropy(spray.victim.source_port, spray.victim.ip.flow_label);
  qp.box.passes_in = [&](MrcDatagram& packet) {
    packet.ack_request = packet.ack_request || spray.hits(packet);
    return packet.is_data() || !spray.hits(packet);
  };
  qp.box.passes_out = [&](MrcDatagram& packet) {
    if (!packet.is(MrcOpcode::sack) || packet.entropy != named) return true;
    packet.mark = PathMark::always_skip;
    packet = qp.own().addressed(packet, way, packet.ip.dscp);
    return true;
  };
  spray.transfer();
  const auto after = spray.sample();
  qp.require(rule, 10 * spray.uses(after) <= spray.uses(spray.usual), "no more data on it",
             spray.change(after));
}

void bad_path_is_left(MrcDialogue& t) { expect_leaving(t, mrc::leaves_bad_path, false); }

void feedback_counts_for_its_value(MrcDialogue& t) {
  expect_leaving(t, mrc::credits_by_field, true);
}

Chart plot_of(const ToRequester& qp, const std::set<std::size_t>& lost) {
  EntropyPlot plot(qp.box.data.front().moment.time);
  for (std::size_t i = 0; i < qp.box.data.size(); ++i) {
    const auto& packet = qp.box.data[i];
    plot.add(std::uint64_t{packet.plane} << 32 | value_of(packet), packet.moment.time,
             lost.contains(i));
  }
  return plot.chart();
}

void dead_path_is_left_and_probed(MrcDialogue& t) {
  Spray spray(t);
  auto& qp = spray.qp;
  std::set<std::size_t> lost;
  qp.box.passes_in = [&](MrcDatagram& packet) {
    if (packet.is_data() && spray.hits(packet)) lost.insert(qp.box.data.size() - 1);
    return !spray.hits(packet);
  };
  spray.must_complete = &mrc::leaves_dead_path;
  spray.transfer();
  const auto dead = spray.sample();
  qp.require(mrc::leaves_dead_path, 10 * spray.uses(dead) <= spray.uses(spray.usual),
             "no more data on it", spray.change(dead));
  const auto probes = [&] {
    return std::ranges::count_if(qp.box.probes,
                                 [&](const MrcHeard& probe) { return spray.hits(probe); });
  };
  const auto pause = t.settings.recovery_timeout / 16;
  t.loop.ask_until([&] { return spray.transfer(), probes() >= 2; }, t.settings.recovery_timeout,
                   pause);
  qp.require(
      mrc::probes_dead_path, probes() >= 2, "probes on the dead path",
      fmt::format("{} probes within {}", probes(), format_duration(t.settings.recovery_timeout)));
  qp.box.passes_in = nullptr;
  Spray::Sample after;
  const bool back = t.loop.ask_until([&] { return spray.uses(after = spray.sample()) != 0; },
                                     t.settings.recovery_timeout, pause);
  t.context.result.charts.push_back(plot_of(qp, lost));
  qp.require(mrc::probes_dead_path, back, "data on it again", spray.change(after));
}

/// Bit 1 is the second port under one reading, and the first under the other.
void plane_with_a_dead_port_is_left(MrcDialogue& t) {
  t.need(t.link.ports.size() > 1 && t.has_host(), "with two planes and an agent");
  ToRequester qp(t);
  const auto planes_used = [&] {
    qp.box.data.clear();
    qp.post_packets(transfer_packets);
    qp.finish();
    unsigned used = 0;
    for (const auto& packet : qp.box.data) used |= 1U << packet.plane;
    return used & 3;
  };
  const auto tell = [&](std::uint32_t mask) {
    auto status = qp.own().addressed(
        {.opcode = MrcOpcode::endpoint_request, .psn = Psn(mask & 0xff), .port_mask = mask}, {},
        t.link.peer.profile.control_dscp);
    status.qp = endpoint_qp;
    t.link.send(status);
    t.pause();
  };
  t.need(planes_used() == 3, "that sends on its first two planes");
  tell(~2U);
  const auto used = planes_used();
  tell(~0U);
  if (used != 3) t.infer(Disputed::port_bits, used == 2);
  qp.require(mrc::follows_port_status, used != 3, "no data on the plane that is down",
             used != 3 ? "so it was" : "data kept to both planes");
}

}  // namespace

MrcCases mrc_entropy_cases() {
  using namespace mrc;
  return {{"mrc/requester/rotation",
           "Data rotates over the profile's entropy values",
           {rotates, spares_denied},
           data_rotates_over_the_profile},
          {"mrc/requester/lockstep",
           "Queue pairs do not rotate in lockstep",
           {rotates_apart},
           queue_pairs_rotate_apart},
          {"mrc/requester/congested-path",
           "A congested path is skipped for a time",
           {skips_congested},
           congested_path_is_skipped},
          {"mrc/requester/bad-path",
           "A path that the responder calls bad is left",
           {leaves_bad_path},
           bad_path_is_left},
          {"mrc/requester/other-plane",
           "Feedback on another plane counts for the value that it names",
           {credits_by_field},
           feedback_counts_for_its_value},
          {"mrc/requester/dead-path",
           "A dead path is left, probed, and taken back",
           {leaves_dead_path, probes_dead_path},
           dead_path_is_left_and_probed},
          {"mrc/requester/port-status",
           "A plane on which the peer's port is down is left",
           {follows_port_status},
           plane_with_a_dead_port_is_left}};
}

}  // namespace wireproof
