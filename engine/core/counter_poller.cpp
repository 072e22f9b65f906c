#include "engine/core/counter_poller.h"

#include <fmt/core.h>

#include <numeric>

namespace wireproof {
namespace {

constexpr Duration period = 1s;
constexpr Duration reply_poll = 5ms;
constexpr std::size_t most_points = 400;
constexpr std::size_t most_lines = 6;
/// Below this share of its highest rate, the tester sends only such things as ARP.
constexpr double idle_share = 0.01;

}  // namespace

void CounterPoller::Trace::add(double time, std::uint64_t count) {
  if (!points.empty() && time - points.back().first <= spacing) return;
  points.emplace_back(time, count);
  if (points.size() < most_points) return;
  for (std::size_t i = 0; i < most_points / 2; ++i) points[i] = points[2 * i];
  points.resize(most_points / 2);
  spacing = 2 * time / most_points;
}

Series CounterPoller::Trace::rates(const std::string& label) const {
  Series series{label};
  for (std::size_t i = 1; i < points.size(); ++i) {
    const auto [from, before] = points[i - 1];
    const auto [to, after] = points[i];
    series.x.push_back(std::round(500 * (from + to)) / 1000);
    // A restart clears the counters.
    series.y.push_back(
        std::round(static_cast<double>(after - std::min(before, after)) / (to - from)));
  }
  return series;
}

CounterPoller::CounterPoller(CaseContext& context)
    : context_(context), start_(context.rig.loop->now()), next_(start_) {
  for (const auto& [name, interfaces] : context.rig.counted_interfaces()) {
    sources_.push_back({&context.rig.devices.at(name), interfaces});
  }
}

void CounterPoller::take(Source& source, Time now) {
  const auto& device = source.device->config().name;
  const auto reply = std::move(source.reply);
  const auto time = to_seconds(source.asked - start_ + (now - source.asked) / 2);
  const auto reading = source.device->read_counters(reply->text());
  context_.counted(device, reading);
  for (const auto& [interface, counters] : reading) {
    if (!counters.contains("tx-packets")) continue;
    interfaces_[fmt::format("{} on {}", device, interface)].add(time, counters.at("tx-packets"));
  }
}

void CounterPoller::advance(Source& source, Time now) {
  try {
    if (source.reply && source.reply->ready()) take(source, now);
    if (now - source.asked > source.device->config().command_timeout) source.reply.reset();
    if (source.reply || now < next_ || finishing_) return;
    source.asked = now;
    source.reply = source.device->request_counters(source.interfaces);
  } catch (const TesterError&) {
    // A device that is restarting leaves a gap. The reading after the case must succeed.
  }
}

Time CounterPoller::poll() {
  const auto now = context_.rig.loop->now();
  for (auto& source : sources_) advance(source, now);
  if (now >= next_) {
    next_ = now + period;
    PortCounts sum;
    for (const auto& [name, port] : context_.rig.ports) {
      sum = {sum.sent + port->counts().sent, sum.read + port->counts().read};
    }
    sent_.add(to_seconds(now - start_), sum.sent);
    received_.add(to_seconds(now - start_), sum.read);
  }
  const bool waiting =
      std::ranges::any_of(sources_, [](auto& one) { return one.reply != nullptr; });
  return waiting ? now + reply_poll : next_;
}

void CounterPoller::finish() {
  finishing_ = true;
  const auto is_idle = [](const Source& source) { return source.reply == nullptr; };
  context_.rig.loop->run_until([&] { return std::ranges::all_of(sources_, is_idle); }, never);
}

std::optional<Chart> CounterPoller::chart() const {
  if (sent_.points.size() < 3 || interfaces_.empty()) return std::nullopt;
  // The traffic fills only a part of its first and last intervals, whose rates would mislead.
  const auto rates = sent_.rates("").y;
  const auto is_busy = [idle = idle_share * std::ranges::max(rates)](double rate) {
    return rate > idle;
  };
  const auto first = std::ranges::find_if(rates, is_busy) - rates.begin() + 1;
  const auto last = rates.rend() - std::find_if(rates.rbegin(), rates.rend(), is_busy) - 1;
  if (last - first < 2) return std::nullopt;
  const auto in_traffic = [&](Trace trace, Duration age, const std::string& label) {
    std::erase_if(trace.points, [&](const auto& point) {
      return point.first < sent_.points[first].first + to_seconds(age) ||
             point.first > sent_.points[last].first;
    });
    return trace.rates(label);
  };
  Duration age{};
  for (const auto& source : sources_) age = std::max(age, source.device->config().counter_age);
  std::vector<Series> lines;
  for (const auto& [name, trace] : interfaces_)
    lines.push_back(in_traffic(trace, age, "sent by " + name));
  std::erase_if(lines, [](const Series& line) { return line.y.empty(); });
  if (lines.empty()) return std::nullopt;
  std::ranges::stable_sort(lines, std::greater(), [](const Series& line) {
    return std::accumulate(line.y.begin(), line.y.end(), 0.0);
  });
  lines.resize(std::min(lines.size(), most_lines));
  lines.insert(lines.begin(), {in_traffic(sent_, {}, "sent by the tester"),
                               in_traffic(received_, {}, "received by the tester")});
  return Chart{"Packet rates of the tester and of the busiest interfaces", "s", "packets/s", lines};
}

}  // namespace wireproof
