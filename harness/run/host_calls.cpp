#include "harness/run/host_calls.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

constexpr HostCall<Nothing, Duration> clock_error_call{"clock error"};

}  // namespace

std::size_t process_with(const PortConfig& port, const Rig& rig) {
  std::vector<std::size_t> owners;
  if (port.is_on_this_host()) owners.push_back(0);
  for (std::size_t worker = 1; worker <= count_workers(rig); ++worker) {
    if (rig.hosts->host_of(worker) == port.host) owners.push_back(worker);
  }
  if (owners.size() == 1) return owners.front();
  throw TesterError(
      fmt::format("{}: the port {} is on the host {}, where {} processes run: start one on each "
                  "host, with mpirun or srun",
                  port.where, port.name, port.host, owners.size()));
}

std::map<std::string, Duration> take_clock_errors(const Rig& rig) {
  std::map<std::string, Duration> errors;
  std::size_t worker = 0;
  for (const auto error : ask_workers(rig, clock_error_call))
    errors[rig.hosts->host_of(++worker)] = error;
  return errors;
}

void offer_clock(HostServices& services, Rig& rig) {
  services.offer(clock_error_call, [&] { return rig.hosts->take_clock_error(); });
}

}  // namespace wireproof
