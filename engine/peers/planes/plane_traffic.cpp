#include "engine/peers/planes/plane_traffic.h"

namespace wireproof {
namespace {

constexpr Duration link_watch_period = 2ms;
/// For so long a port makes up for a poll that came late.
constexpr Duration catch_up_time = 2ms;
constexpr std::size_t most_samples = 512;

}  // namespace

PlaneTraffic::PlaneTraffic(CaseContext& context, const PlaneSettings& settings,
                           const std::vector<Pairing>& pairings, std::size_t overhead)
    : context_(context),
      settings_(settings),
      loop_(*context.rig.loop),
      version_(pairings.front().first->ports.front()->ip.contains(IpVersion::v6) ? IpVersion::v6
                                                                                 : IpVersion::v4) {
  for (const auto& [from, to] : pairings) {
    const auto sender = add_host(from, to);
    pairs_.emplace_back(sender, add_host(to, from));
  }
  for (auto& host : hosts_) {
    host.ports.reset_losses();
    for (const auto* port : host.endpoint->ports) {
      while (pmtu_ + overhead + reth_size > port->mtu) pmtu_ /= 2;
    }
  }
  efficiency_ = 8.0 * pmtu_ / wire_bits(pmtu_ + overhead + 18);
  start_ = next_link_check_ = loop_.now();
}

std::size_t PlaneTraffic::add_host(const Endpoint* endpoint, const Endpoint* other) {
  const std::size_t place = std::ranges::find(hosts_, endpoint, &Host::endpoint) - hosts_.begin();
  if (place < hosts_.size()) return place;
  if (!other->ports.front()->ip.contains(version_))
    throw Unsupported("the endpoints share no IP version");
  auto& host =
      hosts_.emplace_back(Host{endpoint, PacedPorts(context_, endpoint->ports, settings_.load)});
  host.ports.resolve_gateways(version_);
  host.up = host.ports.all_planes();

  return place;
}

double PlaneTraffic::total_bps(std::size_t host) const {
  double total = 0;
  for (std::size_t plane = 0; plane < hosts_[host].ports.size(); ++plane)
    total += hosts_[host].ports.bps(plane);
  return total;
}

void PlaneTraffic::watch_links(Time now) {
  next_link_check_ = now + link_watch_period;
  for (std::size_t number = 0; number < hosts_.size(); ++number) {
    auto& host = hosts_[number];
    unsigned up = 0;
    for (std::size_t plane = 0; plane < host.ports.size(); ++plane)
      up |= host.ports.port(plane).link_up() ? 1U << plane : 0;
    if (up != host.up) ports_changed(number, host.up = up, now);
  }
  if (!samples_.empty() && now < samples_.back().first + sample_period_) return;
  samples_.emplace_back(now, placed_bytes(0));
  if (samples_.size() < most_samples) return;
  for (std::size_t i = 0; i < most_samples / 2; ++i) samples_[i] = samples_[2 * i];
  samples_.resize(most_samples / 2);
  sample_period_ *= 2;
}

/// Returns when a plane that is busy will be free.
Time PlaneTraffic::send(std::size_t number, Time now) {
  auto& host = hosts_[number];
  for (std::size_t sent = 0; sent < burst_size; ++sent) {
    auto free = never;
    const auto ready = host.ports.ready(host.ports.flush(), now, free);
    auto outgoing = next(number, ready & host.up, now);
    if (!outgoing) return free;
    host.ports.charge(outgoing->plane, outgoing->frame.size(), now - catch_up_time);
    host.ports.send(outgoing->plane, std::move(outgoing->frame));
  }
  return now;
}

Time PlaneTraffic::poll() {
  const auto now = loop_.now();
  if (due_ != never) stalled_ += std::max(now - due_ - catch_up_time, Duration());
  bool more = false;
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    more = hosts_[host].ports.read([&](std::size_t plane, const RxFrame& frame) {
      take(host, plane, frame);
    }) || more;
  }
  if (now >= next_link_check_) watch_links(now);
  tend(now);
  due_ = more ? now : next_link_check_;
  // A timer must not run out while its answer is waiting to be read.
  for (std::size_t host = 0; host < hosts_.size() && !more; ++host)
    due_ = std::min(due_, send(host, now));
  if (const auto expiry = timer(); expiry > now) due_ = std::min(due_, expiry);
  return due_;
}

PlaneTraffic::Mark PlaneTraffic::mark() const {
  Mark made{loop_.now(), {}, stalled_};
  for (std::size_t transfer = 0; transfer < pairs_.size(); ++transfer)
    made.bytes.push_back(placed_bytes(transfer));
  return made;
}

Estimate PlaneTraffic::goodput(std::size_t transfer, const Mark& from, const Mark& to,
                               std::optional<std::size_t> planes) const {
  const auto share =
      static_cast<double>(planes.value_or(plane_count())) / static_cast<double>(plane_count());
  const auto bytes_per_percent = total_bps(pairs_[transfer].first) * share * efficiency_ / 8 / 100;
  const auto seconds = to_seconds(to.time - from.time);
  const auto bytes = static_cast<double>(to.bytes[transfer] - from.bytes[transfer]);
  const auto edge = 2.0 * static_cast<double>(plane_count() * pmtu_);
  // While the tester stalls, its timers also run out, so it loses about as much again.
  const auto working = std::max(seconds - 2 * to_seconds(to.stalled - from.stalled), seconds / 100);
  const auto value = bytes / seconds / bytes_per_percent;
  return {value, std::max(bytes - edge, 0.0) / seconds / bytes_per_percent,
          std::max(std::min((bytes + edge) / working / bytes_per_percent, 100.0), value)};
}

Series PlaneTraffic::goodput_series(const std::string& label) const {
  Series series{label};
  for (std::size_t i = 1; i < samples_.size(); ++i) {
    series.x.push_back(to_seconds(samples_[i].first - start_));
    series.y.push_back(8.0 * static_cast<double>(samples_[i].second - samples_[i - 1].second) /
                       to_seconds(samples_[i].first - samples_[i - 1].first));
  }
  return series;
}

std::uint64_t PlaneTraffic::own_losses() const {
  std::uint64_t lost = 0;
  for (const auto& host : hosts_) lost += host.ports.own_losses();
  return lost;
}

}  // namespace wireproof
