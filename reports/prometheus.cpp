#include "reports/prometheus.h"

#include <fcntl.h>
#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/base/errors.h"
#include "harness/base/units.h"
#include "reports/text.h"

namespace wireproof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sample, name, help, labels, value)

namespace {

using Families = std::vector<prometheus::MetricFamily>;
using Json = nlohmann::json;

Families families_of(const Samples& samples) {
  Families families;
  std::set<std::pair<std::string, std::map<std::string, std::string>>> series;
  for (const auto& sample : samples) {
    if (!series.emplace(sample.name, sample.labels).second) continue;
    auto family = std::ranges::find(families, sample.name, &prometheus::MetricFamily::name);
    if (family == families.end()) {
      using prometheus::MetricType;
      const auto type = sample.name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
      family = families.insert(family, {sample.name, sample.help, type});
    }
    auto& metric = family->metric.emplace_back();
    for (const auto& [name, value] : sample.labels)
      metric.label.push_back({name, printable(value)});
    metric.counter.value = metric.gauge.value = sample.value;
  }
  return families;
}

class Snapshot final : public prometheus::Collectable {
 public:
  Families Collect() const override {
    const std::scoped_lock lock(mutex_);
    return families_;
  }
  void replace(Families families) {
    const std::scoped_lock lock(mutex_);
    families_ = std::move(families);
  }

 private:
  mutable std::mutex mutex_;
  Families families_;
};

/// Says that it listens, and serves each line of samples until the socket closes.
void serve(const std::string& address, int socket) {
  prometheus::Exposer exposer(address, 1);
  const auto snapshot = std::make_shared<Snapshot>();
  exposer.RegisterCollectable(snapshot);
  check_call(write(socket, "", 1), "answer");
  auto* input = fdopen(socket, "r");
  char* line = nullptr;
  for (std::size_t size = 0; getline(&line, &size, input) > 0;) {
    snapshot->replace(families_of(Json::parse(line).get<Samples>()));
  }
  _exit(0);
}

/// The server reads more into an address than a host and a port, so nothing else is let through.
std::string listening_address(const std::string& text) {
  const auto colon = text.rfind(':');
  const auto host = colon == std::string::npos ? "127.0.0.1" : text.substr(0, colon);
  const auto port = text.substr(colon + 1);
  const bool is_port = !port.empty() && port.size() < 6 &&
                       port.find_first_not_of("0123456789") == std::string::npos &&
                       std::stoi(port) > 0 && std::stoi(port) < 65536;
  if (!is_port || host.empty() || host.find_first_of(", +") != std::string::npos) {
    throw InputError("--metrics takes PORT or HOST:PORT, not '" + text + "'");
  }
  return host + ":" + port;
}

}  // namespace

std::string encode_prometheus(const Samples& samples) {
  return prometheus::TextSerializer().Serialize(families_of(samples));
}

MetricsEndpoint::MetricsEndpoint(const std::string& address) {
  const auto place = listening_address(address);
  std::array<int, 2> ends{};
  check_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  socket_ = std::make_unique<Descriptor>(ends[0], "make a socket pair");
  const auto child = fork();
  check_call(child, "start a process");
  if (child == 0) {
    socket_.reset();
    setsid();  // Ctrl-C is for the run, which still has faults to undo
    try {
      serve(place, ends[1]);
    } catch (const std::exception&) {
      _exit(1);
    }
  }
  close(ends[1]);
  char listening = 0;
  if (read(socket_->get(), &listening, 1) != 1) {
    throw InputError("cannot listen on " + place + ": it is in use, or not of this host");
  }
}

void MetricsEndpoint::publish(const Samples& samples) const {
  const auto line = Json(samples).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
  send(socket_->get(), line.data(), line.size(), MSG_NOSIGNAL);  // a run goes on without its server
}

}  // namespace wireproof
