#include "engine/peers/planes/bulk_traffic.h"

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::size_t most_samples = 512;
constexpr std::size_t ethernet_overhead = 14 + fcs_size;

}  // namespace

IpVersion preferred_version(const PlayedHost& host) {
  return host.ports.front()->ip.contains(IpVersion::v6) ? IpVersion::v6 : IpVersion::v4;
}

BulkTraffic::BulkTraffic(Attempt& attempt, const PlaneSettings& settings,
                         const std::vector<Pairing>& pairings, std::size_t overhead)
    : attempt_(attempt),
      settings_(settings),
      pool_(attempt),
      version_(preferred_version(*pairings.front().sender)) {
  pairs_.reserve(pairings.size());
  for (const auto& pairing : pairings)
    pairs_.push_back({.sender = add_host(pairing.sender), .receiver = add_host(pairing.receiver)});
  for (const auto* host : hosts_) {
    for (const auto* port : host->ports) {
      while (pmtu_ + overhead + reth_size > port->mtu) pmtu_ /= 2;
    }
  }
  payload_share_ = 8.0 * pmtu_ / wire_bits(pmtu_ + overhead + ethernet_overhead);
}

HostIndex BulkTraffic::add_host(const PlayedHost* host) {
  const auto known = std::ranges::find(hosts_, host);
  if (known != hosts_.end()) return known - hosts_.begin();
  if (!host->ports.front()->ip.contains(version_))
    throw Unsupported("the endpoints share no IP version");
  for (const auto* port : host->ports) {
    if (!port->is_routed(version_))
      throw Unsupported("it needs routing, and the port " + port->name + " has no gateway");
  }
  const auto index = pool_.add(host->ports, settings_.load);
  pool_.ports(index).resolve(beyond_any_subnet(version_));
  hosts_.push_back(host);
  return index;
}

double BulkTraffic::packet_interval() const {
  return 8.0 * static_cast<double>(pmtu_ * plane_count()) / pool_.paced_rate(0);
}

std::vector<Figure> BulkTraffic::goodput_during(const std::function<void()>& wait,
                                                std::size_t dead_planes) const {
  std::vector<std::uint64_t> placed_before(pairs_.size());
  for (std::size_t i = 0; i < pairs_.size(); ++i) placed_before[i] = placed_bytes(i);
  const TesterShare tester(attempt_);
  wait();
  const auto span = tester.elapsed();
  const auto live_share = 1 - static_cast<double>(dead_planes) / static_cast<double>(plane_count());
  // At each end of the span, a packet on every plane may have fallen on either side.
  const auto at_the_ends = 2.0 * static_cast<double>(plane_count() * pmtu_);
  std::vector<Figure> goodputs;
  goodputs.reserve(pairs_.size());
  for (std::size_t i = 0; i < pairs_.size(); ++i) {
    const auto payload_rate = pool_.paced_rate(pairs_[i].sender) * live_share * payload_share_;
    const auto bytes_per_percent = payload_rate / 8 * to_seconds(span) / 100;
    const auto bytes = static_cast<double>(placed_bytes(i) - placed_before[i]);
    const Estimate percent{.value = bytes / bytes_per_percent,
                           .low = std::max(bytes - at_the_ends, 0.0) / bytes_per_percent,
                           .high = (bytes + at_the_ends) / bytes_per_percent};
    goodputs.push_back(rate_figure(percent, "%", span, 100, tester.cost()));
  }
  return goodputs;
}

void BulkTraffic::sample_goodput(Time now) {
  if (!samples_.empty() && now < samples_.back().time + sample_period_) return;
  samples_.push_back({.time = now, .placed_bytes = placed_bytes(0)});
  if (samples_.size() < most_samples) return;
  for (std::size_t i = 0; i < most_samples / 2; ++i) samples_[i] = samples_[2 * i];
  samples_.resize(most_samples / 2);
  sample_period_ *= 2;
}

Series BulkTraffic::goodput_series(const std::string& label) const {
  Series series{.label = label};
  for (std::size_t i = 1; i < samples_.size(); ++i) {
    const auto bytes = samples_[i].placed_bytes - samples_[i - 1].placed_bytes;
    const auto seconds = to_seconds(samples_[i].time - samples_[i - 1].time);
    series.x.push_back(to_seconds(samples_[i].time - samples_.front().time));
    series.y.push_back(8.0 * static_cast<double>(bytes) / seconds);
  }
  return series;
}

}  // namespace wireproof
