#include "suites/mrc/pair/pair.h"

#include <fmt/core.h>

#include "engine/wire/mrc/pair_wire.h"
#include "harness/run/runner.h"

namespace wireproof {
namespace {

using Fate = PairWire::Fate;

constexpr std::uint32_t pair_messages = 16;
constexpr std::uint32_t message_size = 16 * 1024 + 5;
constexpr std::uint32_t pair_memory = pair_messages * message_size;

struct PairCase {
  const char* id;
  const char* title;
  std::vector<Requirement> rules;  ///< the first is broken by a transfer that goes wrong
  /// `index` counts the packets from 0.
  Fate (*fate)(const MrcView& data, std::int32_t index, std::size_t plane);
  std::optional<Psn> first_psn;
};

NicSite mrc_site(const Rig& rig, const char* role) {
  NicSite site(rig, role);
  if (!site.config.mrc || site.config.mrc->fixed)
    throw Unsupported("it needs two MRC NICs with agents");
  return site;
}

class PairRun {
 public:
  PairRun(CaseContext& context, const MrcDialogueSettings& settings,
          const std::vector<std::string>& listed)
      : context_(context),
        settings_(settings),
        from_(mrc_site(context.rig, "mrc-nic")),
        to_(mrc_site(context.rig, "mrc-peer-nic")),
        witness_(context, {&from_, &to_}, listed),
        wire_(context, from_, to_, witness_),
        attended_(context.rig.loop->attend(wire_)) {}

  void run(const PairCase& test) {
    const bool trims = test.rules.front().id == mrc::nack_draws_resend.id;
    const auto& responder = to_.config.mrc.value();
    if (trims &&
        !(responder.capabilities.contains("trim-nack") && responder.dscp.contains("trimmed")))
      throw Unsupported("it needs a responder that declares trim-nack and the DSCP 'trimmed'");
    if (test.rules.front().id == mrc::leaves_dead_path.id && from_.ports.size() < 2)
      throw Unsupported("it needs NICs with two planes");
    // Two NICs that read a disputed point differently may not work together at all.
    if (const auto fault = transfer(Psn(context_.random())); !fault.empty()) {
      context_.result.conclude(Verdict::inconclusive, "even with nothing impaired, " + fault);
      return witness_.conclude();
    }
    const auto first = test.first_psn.value_or(Psn(context_.random()));
    wire_.delay = mrc_timeout(settings_.timeout) / 64;
    wire_.rule = [&](const MrcView& data, std::size_t plane) {
      return test.fate(data, data.psn - first, plane);
    };
    const auto fault = transfer(first);
    wire_.rule = nullptr;
    if (wire_.hits == 0) throw Inconclusive("the wire found no packet to impair");
    Finding finding{
        std::string(test.rules.front().id), fault.empty() ? Verdict::pass : Verdict::fail,
        "every message completes in order, with the right data",
        fault.empty() ? fmt::format("so it was, with {} packets impaired", wire_.hits) : fault};
    if (!fault.empty()) finding.frames = {witness_.last_frame()};
    witness_.add(finding, ends_);
    context_.result.notes = {
        from_.description(), to_.description(),
        "Of the disputed points, the NICs show " + witness_.mrc().readings().text() + "."};
    witness_.conclude();
  }

 private:
  void connect(const NicSite& site, const QpHandle& own, const NicSite& other,
               const QpHandle& remote, Psn first) const {
    const auto version =
        from_.config.ip.contains(IpVersion::v6) && to_.config.ip.contains(IpVersion::v6)
            ? IpVersion::v6
            : IpVersion::v4;
    const MrcSettings settings{.send_psn = first.value(),
                               .receive_psn = first.value(),
                               .timeout = settings_.timeout,
                               .linear_retries = 7,
                               .exponential_retries = 4,
                               .ev_profile = site.config.mrc->ev_profile,
                               .cc_profile = site.config.mrc->cc_profile};
    site.host.connect_mrc(
        {own.number, remote.number, site.address(version).text(), other.address(version).text()},
        settings, &site == &from_);
    ends_[&site == &from_ ? 0 : 1] = MrcChecker::end_of(site.address(version), own.number);
  }

  std::vector<Completion> await_completions(const NicSite& site, const QpHandle& qp,
                                            Duration timeout) const {
    std::vector<Completion> all;
    context_.rig.loop->ask_until(
        [&] {
          for (const auto& done : site.host.poll(qp.number)) all.push_back(done);
          return all.size() >= pair_messages;
        },
        timeout, 1ms);
    return all;
  }

  /// Returns what went wrong, or "".
  std::string transfer(Psn first) {
    OwnedQueuePairs owned;
    const auto sender = owned.create(from_.host, {.memory = pair_memory, .seed = 7});
    const auto receiver = owned.create(to_.host, {.memory = pair_memory});
    connect(to_, receiver, from_, sender, first);
    connect(from_, sender, to_, receiver, first);
    to_.host.post(
        {{.verb = Verb::receive, .size = 0, .count = pair_messages, .qp = receiver.number}});
    from_.host.post({{Verb::write_immediate, message_size, pair_messages, 0, sender.number,
                      receiver.address, receiver.r_key, 100}});
    const auto sent = await_completions(
        from_, sender, settings_.recovery_timeout + 64 * mrc_timeout(settings_.timeout));
    const auto received = await_completions(to_, receiver, settings_.reply_timeout);
    for (std::uint32_t i = 0; i < pair_messages; ++i) {
      if (i >= sent.size() || sent[i].status != Status::success)
        return fmt::format("message {} {}", i,
                           i < sent.size() ? std::string("ended with: ") + name(sent[i].status)
                                           : "never completed");
      if (i >= received.size() || received[i].immediate != 100 + i)
        return fmt::format("the receiver's completion {} is missing or out of order", i);
    }
    const auto same = to_.host.compare({receiver.number, 0, pair_memory}, 7);
    return same == pair_memory ? "" : fmt::format("byte {} of what arrived is wrong", same);
  }

  CaseContext& context_;
  const MrcDialogueSettings& settings_;
  NicSite from_;
  NicSite to_;
  Witness witness_;
  PairWire wire_;
  std::unique_ptr<RunningTasks> attended_;
  mutable Ends ends_{};
};

template <Fate fate, int period>
Fate every(const MrcView& data, std::int32_t index, std::size_t /*plane*/) {
  return index % period == period / 2 && !data.retransmit ? fate : Fate::pass;
}

Fate at_the_wrap(const MrcView& data, std::int32_t /*index*/, std::size_t /*plane*/) {
  return data.psn == Psn(0) && !data.retransmit ? Fate::drop : Fate::pass;
}

Fate on_a_dead_plane(const MrcView& /*data*/, std::int32_t index, std::size_t plane) {
  return plane == 1 && index >= 32 ? Fate::drop : Fate::pass;
}

std::vector<PairCase> pair_cases() {
  using namespace mrc;
  return {{"mrc/pair/loss",
           "Lost packets are resent, and the SACKs stay true",
           {resend_is_marked, cack_stops_at_hole, true_bitmap},
           every<Fate::drop, 23>},
          {"mrc/pair/reordering",
           "WriteIMMs complete in order though their packets do not",
           {orders_immediates, counts_out_of_order},
           every<Fate::delay, 7>},
          {"mrc/pair/trimming",
           "Trimmed packets are NACKed and resent",
           {nack_draws_resend, nacks_trims, nack_states_length},
           every<Fate::trim, 23>},
          {"mrc/pair/marks",
           "Marks are reported, and the transfer goes on",
           {places_out_of_order, sacks_marks},
           every<Fate::mark, 11>},
          {"mrc/pair/psn-wrap",
           "A loss where the PSN wraps is made good",
           {wraps},
           at_the_wrap,
           Psn(0xffffc0)},
          {"mrc/pair/dead-plane",
           "The transfer leaves a plane that delivers nothing",
           {leaves_dead_path},
           on_a_dead_plane}};
}

}  // namespace

std::vector<Case> mrc_pair_cases(const Settings& overrides) {
  std::vector<Case> cases;
  for (const auto& test : pair_cases()) {
    auto& made =
        cases.emplace_back(Case{.id = test.id,
                                .title = test.title,
                                .suite = test.id,
                                .settings = mrc_settings().overridden_by(overrides).texts()});
    for (const auto& rule : test.rules) made.requirements.emplace_back(rule.id);
    made.run = [test, settings = read_mrc_settings(overrides),
                listed = made.requirements](CaseContext& context) {
      repeat_while_inconclusive(context, 3, [&] { PairRun(context, settings, listed).run(test); });
    };
  }
  return cases;
}

}  // namespace wireproof
