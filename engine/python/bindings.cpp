#include "engine/python/bindings.h"

#include <fmt/format.h>

#include <pybind11/stl.h>

#include "engine/python/script_case.h"

namespace py = pybind11;

namespace wireproof {
namespace {

using py::literals::operator""_a;
using Seconds = std::optional<double>;

/// Something that a script holds, with the case that it belongs to.
template <class Thing>
struct Held {
  ScriptCase& test;
  Thing& it;
};
using HeldRoce = Held<Connection>;
using HeldMrc = Held<ToResponder>;
using HeldPort = Held<ScriptPort>;

double script_time(Time time) { return to_seconds(time.time_since_epoch()); }

std::pair<double, double> script_times(const Change& change) {
  return {script_time(change.sent), script_time(change.confirmed)};
}

Duration script_duration(Seconds seconds, Duration otherwise) {
  if (!seconds) return otherwise;
  if (!(*seconds >= 0 && *seconds <= 86400)) throw py::value_error("a time is 0 to 86400 seconds");
  return from_seconds(*seconds);
}

py::bytes to_bytes(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Buffer frame_of(const py::object& packet) {
  const std::string frame = py::bytes(packet.attr("__bytes__")());
  if (frame.size() < 14) throw py::value_error("a frame starts with an Ethernet header");
  return {frame.begin(), frame.end()};
}

py::object to_scapy(Bytes frame, Time time) {
  return bridge("dissect")(to_bytes(frame), script_time(time));
}

bool suits(const py::function& matches, const py::object& packet) {
  return static_cast<bool>(py::bool_(matches(packet)));
}

/// Only a failure ends a script. After a mere warning, the rest of it must still be judged.
template <class Verb>
py::object going_on(const Requirement& rule, Verb verb) {
  try {
    if constexpr (std::is_void_v<decltype(verb())>)
      verb();
    else
      return verb();
  } catch (const Abandoned&) {
    if (breach_of(rule) == Verdict::fail) throw;
  }
  return py::none();
}

template <class Enum>
Enum named(const std::string& text, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, text);
  if (found == names.end())
    throw py::value_error(fmt::format("'{}' is none of {}", text, fmt::join(names, ", ")));
  return static_cast<Enum>(found - names.begin());
}

IpVersion ip_named(const std::string& text) {
  return named<int>(text, {"ipv4", "ipv6"}) == 0 ? IpVersion::v4 : IpVersion::v6;
}

HeldRoce connect_roce(ScriptCase& test, std::uint32_t pmtu, std::optional<std::uint32_t> first_psn,
                      std::uint32_t timeout, std::uint32_t retry_count, std::uint32_t rnr_retry,
                      const std::optional<std::string>& ip) {
  if (!is_pmtu(pmtu) || timeout > 31 || retry_count > 7 || rnr_retry > 7)
    throw py::value_error("a queue pair cannot have these settings");
  ConnectionOptions options;
  if (ip) options.ip = ip_named(*ip);
  if (first_psn) options.first_psn = Psn(*first_psn);
  options.settings = {
      .pmtu = pmtu, .timeout = timeout, .retry_count = retry_count, .rnr_retry = rnr_retry};
  auto& qp = test.roce().connect_to_responder(options);
  // Scapy's own BTH has no iCRC over IPv6.
  if (qp.path().ip.version() == IpVersion::v6) py::module_::import("wireproof.roce");
  return {test, qp};
}

HeldMrc connect_mrc(ScriptCase& test, std::optional<std::uint32_t> first_psn) {
  py::module_::import("wireproof.mrc");
  MrcOptions options;
  if (first_psn) options.first_psn = Psn(*first_psn);
  return {test, test.connect_to_mrc_responder(options)};
}

py::object expect_roce(HeldRoce& qp, const std::string& text, const py::function& matches,
                       const std::string& rule) {
  const auto dissected = [](const Heard& heard) {
    return to_scapy(heard.bytes, heard.moment.time);
  };
  const auto test = [&](const RocePacket& packet) {
    return suits(matches, dissected(static_cast<const Heard&>(packet)));
  };
  const auto& requirement = qp.test.requirement(rule);
  return going_on(requirement, [&] { return dissected(qp.it.expect({text, test}, requirement)); });
}

void post(HeldRoce& qp, const std::string& verb, std::uint32_t size, std::uint32_t count,
          std::uint32_t offset) {
  qp.it.post({named<Verb>(verb, {"write", "write-immediate", "send", "send-immediate", "read",
                                 "fetch-add", "compare-swap", "receive"}),
              size, count, offset});
}

void expect_completion(HeldRoce& qp, const std::string& status, const std::string& id) {
  const auto wanted = named<Status>(
      status, {"success", "flushed", "retry-exceeded", "rnr-retry-exceeded",
               "remote-invalid-request", "remote-access-error", "remote-operational-error"});
  const auto& rule = qp.test.requirement(id);
  going_on(rule, [&] { qp.it.expect_completion(wanted, rule); });
}

template <class QueuePair>
void require_on(QueuePair& qp, const std::string& id, bool met, const std::string& expected,
                const std::string& observed) {
  const auto& rule = qp.test.requirement(id);
  going_on(rule, [&] { qp.it.require(rule, met, expected, observed); });
}

template <class QueuePair>
py::bytes memory_of(QueuePair& qp, std::uint32_t offset, std::uint32_t size) {
  const auto end = qp.it.memory_size();
  if (std::uint64_t{offset} + size > end)
    throw py::value_error(fmt::format("the memory has {} bytes", end));
  return to_bytes(qp.it.memory(offset, size));
}

/// What both kinds of queue pair have.
template <class QueuePair>
auto bind_queue_pair(py::module_& module, const char* name, QpHandle (*handle)(QueuePair&)) {
  return py::class_<QueuePair>(module, name)
      .def_property_readonly("number", [=](QueuePair& qp) { return handle(qp).number; })
      .def_property_readonly("address", [=](QueuePair& qp) { return handle(qp).address; })
      .def_property_readonly("r_key", [=](QueuePair& qp) { return handle(qp).r_key; })
      .def(
          "psn", [](QueuePair& qp, int index) { return qp.it.psn(index).value(); }, "index"_a)
      .def("memory", memory_of<QueuePair>, "offset"_a, "size"_a)
      .def("require", require_on<QueuePair>, "requirement"_a, "met"_a, "expected"_a, "observed"_a);
}

void bind_roce(py::module_& module) {
  bind_queue_pair<HeldRoce>(module, "Connection", [](HeldRoce& qp) { return qp.it.handle(); })
      .def_property_readonly(
          "headers",
          [](HeldRoce& qp) {
            return bridge("headers_of")(to_bytes(encode_roce_frame(qp.it.path(), {})));
          })
      .def(
          "nic_psn", [](HeldRoce& qp, int index) { return qp.it.nic_psn(index).value(); },
          "index"_a)
      .def(
          "send",
          [](HeldRoce& qp, const py::object& packet) {
            return script_time(qp.it.send_frame(frame_of(packet)).time);
          },
          "packet"_a)
      .def("expect", expect_roce, "text"_a, "matches"_a, "requirement"_a)
      .def(
          "expect_silence",
          [](HeldRoce& qp, const std::string& id) {
            const auto& rule = qp.test.requirement(id);
            going_on(rule, [&] { qp.it.expect_silence(rule); });
          },
          "requirement"_a)
      .def("post", post, "verb"_a, "size"_a = 8, "count"_a = 1, "offset"_a = 0)
      .def("expect_completion", expect_completion, "status"_a, "requirement"_a);
}

py::object expect_mrc(HeldMrc& held, const std::string& text, const py::function& matches,
                      const std::string& rule) {
  auto& qp = held.it;
  const auto deadline = qp.t.loop.now() + qp.t.settings.reply_timeout;
  auto& replies = qp.box.feedback;
  std::string observed = "nothing within " + format_duration(qp.t.settings.reply_timeout);
  while (qp.t.loop.run_until([&] { return !replies.empty(); }, deadline)) {
    const auto heard = std::move(replies.front());
    replies.pop_front();
    auto packet = to_scapy(heard.frame, heard.moment.time);
    observed = "the last was " + describe(heard);
    if (!suits(matches, packet)) continue;
    require_on(held, rule, true, text, describe(heard));
    return packet;
  }
  require_on(held, rule, false, text, observed);
  return py::none();
}

void expect_mrc_silence(HeldMrc& held, const std::string& rule,
                        const std::optional<py::function>& matches) {
  auto& qp = held.it;
  qp.t.pause();
  const auto silence = "silence for " + format_duration(qp.t.settings.quiet_time);
  for (const auto& heard : std::exchange(qp.box.feedback, {})) {
    if (matches && !suits(*matches, to_scapy(heard.frame, heard.moment.time))) continue;
    return require_on(held, rule, false, silence, describe(heard));
  }
  require_on(held, rule, true, silence, silence);
}

void bind_mrc(py::module_& module) {
  bind_queue_pair<HeldMrc>(module, "MrcConnection", [](HeldMrc& qp) { return qp.it.handle; })
      .def_property_readonly("headers",
                             [](HeldMrc& qp) {
                               const auto sample = qp.it.write(0);
                               return bridge("headers_of")(to_bytes(encode_mrc_frame(
                                   qp.it.t.link.ports.link(sample.plane), sample)));
                             })
      .def(
          "send",
          [](HeldMrc& qp, const py::object& packet) {
            return script_time(
                qp.it.t.link.send_frame(qp.it.write(0).plane, frame_of(packet)).time);
          },
          "packet"_a)
      .def("expect", expect_mrc, "text"_a, "matches"_a, "requirement"_a)
      .def("expect_silence", expect_mrc_silence, "requirement"_a, "matches"_a = py::none());
}

/// The first frame that matches, dissected. Those before it are passed over.
std::optional<std::pair<EvidenceFrame, py::object>> first_match(HeldPort& port,
                                                                const py::function& matches,
                                                                Duration time) {
  const auto deadline = port.test.context.rig.loop->now() + time;
  while (auto frame = port.it.receive(deadline)) {
    auto packet = to_scapy(frame->bytes, frame->time);
    if (suits(matches, packet)) return std::pair{std::move(*frame), packet};
  }
  return std::nullopt;
}

std::string summary_at(const HeldPort& port, const py::object& packet) {
  return packet.attr("summary")().cast<std::string>() + " at " + port.it.config().name;
}

py::object expect_at_port(HeldPort& port, const std::string& text, const py::function& matches,
                          const std::string& rule, Seconds timeout) {
  const auto time = script_duration(timeout, port.test.settings.reply_timeout);
  const auto found = first_match(port, matches, time);
  port.test.require(rule, found.has_value(), text,
                    found ? summary_at(port, found->second)
                          : fmt::format("no such frame at {} within {}", port.it.config().name,
                                        format_duration(time)));
  return found ? found->second : py::none();
}

void expect_silence_at_port(HeldPort& port, const std::string& rule, const py::function& matches,
                            Seconds timeout) {
  const auto time = script_duration(timeout, port.test.settings.quiet_time);
  const auto found = first_match(port, matches, time);
  const auto silence =
      fmt::format("no such frame at {} for {}", port.it.config().name, format_duration(time));
  port.test.require(rule, !found, silence, found ? summary_at(port, found->second) : silence,
                    found ? &found->first : nullptr);
}

py::object headers_to(HeldPort& from, const HeldPort& to, const std::string& ip) {
  const auto& addresses = to.it.config().ip;
  const auto own = addresses.find(ip_named(ip));
  if (own == addresses.end())
    throw Unsupported("the port " + to.it.config().name + " has no " + ip + " address");
  return bridge("headers_of")(to_bytes(from.test.bare_frame(from.it, own->second.address.address)));
}

void bind_port(py::module_& module) {
  py::class_<HeldPort>(module, "Port")
      .def("headers", headers_to, "to"_a, "ip"_a = "ipv4")
      .def(
          "send",
          [](HeldPort& port, const py::object& packet) {
            return script_time(port.it.send(frame_of(packet)));
          },
          "packet"_a)
      .def(
          "receive",
          [](HeldPort& port, const py::function& matches, Seconds timeout) {
            const auto found = first_match(
                port, matches, script_duration(timeout, port.test.settings.reply_timeout));
            return found ? found->second : py::none();
          },
          "matches"_a, "timeout"_a = py::none())
      .def("expect", expect_at_port, "text"_a, "matches"_a, "requirement"_a,
           "timeout"_a = py::none())
      .def("expect_silence", expect_silence_at_port, "requirement"_a, "matches"_a,
           "timeout"_a = py::none());
}

void measure(ScriptCase& test, const std::string& name, double value, const std::string& unit,
             double uncertainty) {
  if (!std::isfinite(value + uncertainty) || uncertainty < 0)
    throw py::value_error("a figure must be finite");
  test.context.result.measure(name, {value, unit, uncertainty});
}

void bind_case(py::module_& module) {
  using T = ScriptCase;
  using Text = const std::string&;
  py::class_<T> test(module, "Dialogue");
  for (const auto* name : {"connect_to_responder", "connect_to_requester"}) {
    test.def(name, connect_roce, "pmtu"_a = 1024, "first_psn"_a = py::none(), "timeout"_a = 22,
             "retry_count"_a = 6, "rnr_retry"_a = 7, "ip"_a = py::none());
  }
  for (const auto& [name, fault] :
       {std::pair{"link_down", LinkFault::down}, {"black_hole", LinkFault::black_hole}}) {
    test.def(
        name, [kind = fault](T& t, Text link) { return script_times(t.apply(kind, link)); },
        "link"_a);
  }
  test.def("connect_to_mrc_responder", connect_mrc, "first_psn"_a = py::none())
      .def(
          "port",
          [](T& t, Text name) {
            return HeldPort{t, t.port(name)};
          },
          "name"_a)
      .def(
          "link_up", [](T& t, Text link) { return script_times(t.repair(link)); }, "link"_a)
      .def(
          "restart",
          [](T& t, Text device, Text kind) { return script_times(t.restart(device, kind)); },
          "device"_a, "kind"_a = "cold")
      .def_property_readonly("now", [](T& t) { return script_time(t.context.rig.loop->now()); })
      .def(
          "wait",
          [](T& t, double seconds) { t.context.rig.loop->sleep(script_duration(seconds, {})); },
          "seconds"_a)
      .def(
          "require",
          [](T& t, Text rule, bool met, Text expected, Text observed) {
            t.require(rule, met, expected, observed);
          },
          "requirement"_a, "met"_a, "expected"_a, "observed"_a)
      .def("measure", measure, "name"_a, "value"_a, "unit"_a, "uncertainty"_a = 0.0);
}

}  // namespace

void bind_verbs(py::module_& module) {
  bind_roce(module);
  bind_mrc(module);
  bind_port(module);
  bind_case(module);
}

}  // namespace wireproof
