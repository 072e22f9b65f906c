#include <fmt/core.h>

#include "engine/python/bindings.h"
#include "engine/python/script_case.h"

namespace py = pybind11;

namespace wireproof {
namespace {

using py::literals::operator""_a;
using Text = const std::string&;

/// What a script gets when it connects to a NIC.
template <class Connection>
struct Handle {
  ScriptCase& test;
  Connection& qp;
};
using RoceHandle = Handle<RoceConnection>;
using MrcHandle = Handle<MrcToResponder>;

/// Runs a step that judges the requirement with this id. Only a failure ends a script. After a mere
/// warning, the rest of it must still be judged.
void judge(ScriptCase& test, Text id, const std::function<void(const Requirement&)>& step) {
  const auto& rule = test.requirement(id);
  try {
    step(rule);
  } catch (const Abandoned&) {
    if (breach_of(rule) == Verdict::fail) throw;
  }
}

template <class AnyHandle>
void require(AnyHandle& handle, Text id, bool met, Text expected, Text observed) {
  judge(handle.test, id,
        [&](const Requirement& rule) { handle.qp.require(rule, met, expected, observed); });
}

template <class AnyHandle>
py::bytes memory(AnyHandle& handle, std::uint32_t offset, std::uint32_t size) {
  const auto end = handle.qp.memory_size();
  if (std::uint64_t{offset} + size > end)
    throw py::value_error(fmt::format("the memory has {} bytes", end));
  return to_script_bytes(handle.qp.memory(offset, size));
}

/// Binds what both kinds of queue pair have.
template <class AnyHandle>
auto bind_queue_pair(py::module_& module, const char* name) {
  const auto psn = [](AnyHandle& handle, int index) { return handle.qp.psn(index).value(); };
  return py::class_<AnyHandle>(module, name)
      .def_property_readonly("number", [](AnyHandle& handle) { return handle.qp.handle().number; })
      .def_property_readonly("address",
                             [](AnyHandle& handle) { return handle.qp.handle().address; })
      .def_property_readonly("r_key", [](AnyHandle& handle) { return handle.qp.handle().r_key; })
      .def("psn", psn, "index"_a)
      .def("memory", memory<AnyHandle>, "offset"_a, "size"_a)
      .def("require", require<AnyHandle>, "requirement"_a, "met"_a, "expected"_a, "observed"_a);
}

RoceHandle connect_roce(ScriptCase& test, std::uint32_t pmtu,
                        std::optional<std::uint32_t> first_psn, std::uint32_t timeout,
                        std::uint32_t retry_count, std::uint32_t rnr_retry,
                        const std::optional<std::string>& ip) {
  constexpr std::uint32_t greatest_timeout = 31;
  constexpr std::uint32_t most_retries = 7;
  if (!is_pmtu(pmtu) || timeout > greatest_timeout ||
      std::max(retry_count, rnr_retry) > most_retries)
    throw py::value_error("a queue pair cannot have these settings");
  ConnectionOptions options{
      .settings = {
          .pmtu = pmtu, .timeout = timeout, .retry_count = retry_count, .rnr_retry = rnr_retry}};
  if (ip) options.ip = ip_version_named(*ip);
  if (first_psn) options.first_psn = Psn(*first_psn);
  auto& qp = test.roce().connect(options);
  // Scapy's own BTH has no iCRC over IPv6.
  if (qp.path().ip.version() == IpVersion::v6) py::module_::import("wireproof.roce");
  return {.test = test, .qp = qp};
}

py::object roce_headers(RoceHandle& handle) {
  return headers_of(encode_roce_frame(handle.qp.path(), {}));
}

std::uint32_t nic_psn(RoceHandle& handle, int index) { return handle.qp.nic_psn(index).value(); }

double send_roce(RoceHandle& handle, const py::object& packet) {
  return to_script_time(handle.qp.send_frame(frame_of(packet)).earliest());
}

py::object expect_roce(RoceHandle& handle, Text text, const py::function& matches, Text id) {
  const auto dissected = [](const ReceivedPacket& packet) {
    return to_scapy(packet.frame, packet.timestamp.time);
  };
  // A connection shows an expectation nothing but received packets.
  const auto holds = [&](const RocePacket& packet) {
    return holds_for(matches, dissected(static_cast<const ReceivedPacket&>(packet)));
  };
  py::object found = py::none();
  judge(handle.test, id, [&](const Requirement& rule) {
    found = dissected(handle.qp.expect({.text = text, .matches = holds}, rule));
  });
  return found;
}

void expect_roce_silence(RoceHandle& handle, Text id) {
  judge(handle.test, id, [&](const Requirement& rule) { handle.qp.expect_silence(rule); });
}

void post(RoceHandle& handle, Text verb, std::uint32_t size, std::uint32_t count,
          std::uint32_t offset) {
  const auto index = index_of_word(verb, {verb_names.begin(), verb_names.end()});
  handle.qp.post(
      {.verb = static_cast<Verb>(index), .size = size, .count = count, .offset = offset});
}

void expect_completion(RoceHandle& handle, Text status, Text id) {
  const auto index = index_of_word(
      status, {"success", "flushed", "retry-exceeded", "rnr-retry-exceeded",
               "remote-invalid-request", "remote-access-error", "remote-operational-error"});
  judge(handle.test, id, [&](const Requirement& rule) {
    handle.qp.expect_completion(static_cast<Status>(index), rule);
  });
}

MrcHandle connect_mrc(ScriptCase& test, std::optional<std::uint32_t> first_psn) {
  py::module_::import("wireproof.mrc");
  MrcOptions options;
  if (first_psn) options.first_psn = Psn(*first_psn);
  return {.test = test, .qp = test.connect_to_mrc_responder(options)};
}

py::object mrc_headers(MrcHandle& handle) {
  return headers_of(handle.qp.dialogue.frame_of(handle.qp.write(0)));
}

double send_mrc(MrcHandle& handle, const py::object& packet) {
  return to_script_time(
      handle.qp.dialogue.send_and_wait(handle.qp.write(0).plane, frame_of(packet)).time);
}

/// Feedback that does not match is passed over.
py::object expect_mrc(MrcHandle& handle, Text text, const py::function& matches, Text id) {
  auto& dialogue = handle.qp.dialogue;
  auto& feedback = handle.qp.tester.feedback;
  const auto timeout = dialogue.settings.reply_timeout;
  const auto deadline = dialogue.loop.now() + timeout;
  auto instead = "nothing within " + format_duration(timeout);
  while (dialogue.wait_until([&] { return !feedback.empty(); }, deadline)) {
    const auto reply = std::move(feedback.front());
    feedback.pop_front();
    auto packet = to_scapy(reply.frame, reply.arrival.time);
    if (holds_for(matches, packet)) {
      require(handle, id, true, text, describe(reply));
      return packet;
    }
    instead = "the last reply was " + describe(reply);
  }
  require(handle, id, false, text, instead);
  return py::none();
}

void expect_mrc_silence(MrcHandle& handle, Text id, const std::optional<py::function>& matches) {
  auto& dialogue = handle.qp.dialogue;
  dialogue.listen();
  const auto feedback = std::exchange(handle.qp.tester.feedback, {});
  const auto reply = std::ranges::find_if(feedback, [&](const auto& each) {
    return !matches || holds_for(*matches, to_scapy(each.frame, each.arrival.time));
  });
  const bool is_silent = reply == feedback.end();
  const auto silence = "silence for " + format_duration(dialogue.settings.quiet_time);
  require(handle, id, is_silent, silence, is_silent ? silence : describe(*reply));
}

}  // namespace

void bind_queue_pairs(py::module_& module, py::class_<ScriptCase>& test) {
  bind_queue_pair<RoceHandle>(module, "Connection")
      .def_property_readonly("headers", roce_headers)
      .def("nic_psn", nic_psn, "index"_a)
      .def("send", send_roce, "packet"_a)
      .def("expect", expect_roce, "text"_a, "matches"_a, "requirement"_a)
      .def("expect_silence", expect_roce_silence, "requirement"_a)
      .def("post", post, "verb"_a, "size"_a = 8, "count"_a = 1, "offset"_a = 0)
      .def("expect_completion", expect_completion, "status"_a, "requirement"_a);
  bind_queue_pair<MrcHandle>(module, "MrcConnection")
      .def_property_readonly("headers", mrc_headers)
      .def("send", send_mrc, "packet"_a)
      .def("expect", expect_mrc, "text"_a, "matches"_a, "requirement"_a)
      .def("expect_silence", expect_mrc_silence, "requirement"_a, "matches"_a = py::none());

  const auto usual = ConnectionOptions().settings;
  for (const auto* name : {"connect_to_responder", "connect_to_requester"}) {
    test.def(name, connect_roce, "pmtu"_a = usual.pmtu, "first_psn"_a = py::none(),
             "timeout"_a = usual.timeout, "retry_count"_a = usual.retry_count,
             "rnr_retry"_a = usual.rnr_retry, "ip"_a = py::none());
  }
  test.def("connect_to_mrc_responder", connect_mrc, "first_psn"_a = py::none());
}

}  // namespace wireproof
