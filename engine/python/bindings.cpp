#include "engine/python/bindings.h"

#include <fmt/format.h>

#include "engine/python/script_case.h"

namespace py = pybind11;

namespace wireproof {
namespace {

using py::literals::operator""_a;
using Seconds = std::optional<double>;
using Text = const std::string&;

/// What a script gets from `t.port()`.
struct PortHandle {
  ScriptCase& test;
  ScriptPort& port;
};

Duration duration_of(Seconds seconds, Duration otherwise) {
  constexpr double one_day = 86400;
  if (!seconds) return otherwise;
  if (std::isnan(*seconds) || *seconds < 0 || *seconds > one_day)
    throw py::value_error("a time is 0 to 86400 seconds");
  return from_seconds(*seconds);
}

struct Match {
  EvidenceFrame frame;
  py::object packet;
};

/// Returns the first frame that matches. Those before it are discarded.
std::optional<Match> first_match(PortHandle& handle, const py::function& matches, Duration time) {
  const auto deadline = handle.test.attempt.loop.now() + time;
  while (auto frame = handle.test.ports.receive(handle.port, deadline)) {
    auto packet = to_scapy(frame->bytes, frame->time);
    if (holds_for(matches, packet)) return Match{.frame = std::move(*frame), .packet = packet};
  }
  return std::nullopt;
}

std::string summary_of(const Match& match) {
  return match.packet.attr("summary")().cast<std::string>() + " at " + match.frame.interface;
}

py::object receive(PortHandle& handle, const py::function& matches, Seconds timeout) {
  const auto match =
      first_match(handle, matches, duration_of(timeout, handle.test.times.reply_timeout));
  return match ? match->packet : py::none();
}

py::object expect(PortHandle& handle, Text text, const py::function& matches, Text rule,
                  Seconds timeout) {
  const auto time = duration_of(timeout, handle.test.times.reply_timeout);
  const auto match = first_match(handle, matches, time);
  const auto nothing =
      fmt::format("no such frame at {} within {}", handle.port.config.name, format_duration(time));
  handle.test.require(rule, match.has_value(), text, match ? summary_of(*match) : nothing);
  return match ? match->packet : py::none();
}

void expect_silence(PortHandle& handle, Text rule, const py::function& matches, Seconds timeout) {
  const auto time = duration_of(timeout, handle.test.times.quiet_time);
  const auto match = first_match(handle, matches, time);
  const auto silence =
      fmt::format("no such frame at {} for {}", handle.port.config.name, format_duration(time));
  handle.test.require(rule, !match, silence, match ? summary_of(*match) : silence,
                      match ? &match->frame : nullptr);
}

py::object headers(PortHandle& from, const PortHandle& to, Text ip) {
  const auto version = ip_version_named(ip);
  const auto path = from.test.ports.path(from.port, to.port, version);
  return headers_of(encode_ethernet(path.ethernet, ether_type(version), encode_ip(path.ip, {})));
}

double send(PortHandle& handle, const py::object& packet) {
  return to_script_time(handle.test.ports.send(handle.port, frame_of(packet)));
}

void bind_port(py::module_& module) {
  py::class_<PortHandle>(module, "Port")
      .def("headers", headers, "to"_a, "ip"_a = "ipv4")
      .def("send", send, "packet"_a)
      .def("receive", receive, "matches"_a, "timeout"_a = py::none())
      .def("expect", expect, "text"_a, "matches"_a, "requirement"_a, "timeout"_a = py::none())
      .def("expect_silence", expect_silence, "requirement"_a, "matches"_a,
           "timeout"_a = py::none());
}

std::pair<double, double> times_of(const Change& change) {
  return {to_script_time(change.sent), to_script_time(change.confirmed)};
}

template <LinkFault kind>
auto apply_fault(ScriptCase& test, Text link) {
  return times_of(test.faults.apply(test.link(link), kind));
}

auto link_up(ScriptCase& test, Text link) { return times_of(test.faults.repair(test.link(link))); }

auto restart(ScriptCase& test, Text device, Text kind) {
  return times_of(test.faults.restart(test.device(device), kind));
}

PortHandle port(ScriptCase& test, Text name) { return {.test = test, .port = test.port(name)}; }

double now(ScriptCase& test) { return to_script_time(test.attempt.loop.now()); }

void wait(ScriptCase& test, double seconds) { test.attempt.loop.sleep(duration_of(seconds, {})); }

void require(ScriptCase& test, Text rule, bool met, Text expected, Text observed) {
  test.require(rule, met, expected, observed);
}

void measure(ScriptCase& test, Text name, double value, Text unit, double uncertainty) {
  if (!std::isfinite(value + uncertainty) || uncertainty < 0)
    throw py::value_error("a figure must be finite");
  // A figure points to its unit, and outlives the script.
  static std::set<std::string> units;
  const Estimate estimate{.value = value, .low = value - uncertainty, .high = value + uncertainty};
  test.attempt.findings.measure(name,
                                {.estimate = estimate, .unit = units.insert(unit).first->c_str()});
}

}  // namespace

double to_script_time(Time time) { return to_seconds(time.time_since_epoch()); }

py::bytes to_script_bytes(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

py::object to_scapy(Bytes frame, Time time) {
  return bridge("dissect")(to_script_bytes(frame), to_script_time(time));
}

py::object headers_of(Bytes frame) { return bridge("headers_of")(to_script_bytes(frame)); }

Buffer frame_of(const py::object& packet) {
  const std::string frame = py::bytes(packet.attr("__bytes__")());
  if (frame.size() < EthernetHeader().size())
    throw py::value_error("a frame starts with an Ethernet header");
  return {frame.begin(), frame.end()};
}

bool holds_for(const py::function& matches, const py::object& packet) {
  return static_cast<bool>(py::bool_(matches(packet)));
}

std::size_t index_of_word(const std::string& word, const std::vector<std::string_view>& words) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end())
    throw py::value_error(fmt::format("'{}' is none of {}", word, fmt::join(words, ", ")));
  return static_cast<std::size_t>(found - words.begin());
}

IpVersion ip_version_named(const std::string& word) {
  return index_of_word(word, {"ipv4", "ipv6"}) == 0 ? IpVersion::v4 : IpVersion::v6;
}

void bind_verbs(py::module_& module) {
  bind_port(module);
  py::class_<ScriptCase> test(module, "Dialogue");
  bind_queue_pairs(module, test);
  test.def("port", port, "name"_a)
      .def("link_down", apply_fault<LinkFault::down>, "link"_a)
      .def("black_hole", apply_fault<LinkFault::black_hole>, "link"_a)
      .def("link_up", link_up, "link"_a)
      .def("restart", restart, "device"_a, "kind"_a = "cold")
      .def_property_readonly("now", now)
      .def("wait", wait, "seconds"_a)
      .def("require", require, "requirement"_a, "met"_a, "expected"_a, "observed"_a)
      .def("measure", measure, "name"_a, "value"_a, "unit"_a, "uncertainty"_a = 0.0);
}

}  // namespace wireproof
