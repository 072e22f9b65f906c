#include "suites/python/script.h"

#include <pybind11/embed.h>
#include <pybind11/stl.h>

#include <utility>

namespace py = pybind11;

namespace wireproof {
namespace {

/// What a verb threw, while Python unwinds the script.
std::exception_ptr pending;

py::bytes to_bytes(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

py::object to_scapy(Bytes frame) {
  py::module_::import("scapy.contrib.roce");
  return py::module_::import("scapy.layers.l2").attr("Ether")(to_bytes(frame));
}

template <class Enum>
Enum named(const std::string& text, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, text);
  if (found == names.end()) throw py::value_error("unknown name: " + text);
  return static_cast<Enum>(found - names.begin());
}

/// Ethernet, IP and UDP, for a script to put a BTH on. Scapy fills in the lengths and the iCRC.
py::object headers_of(const Connection& qp) {
  const auto& [link, ip, port] = qp.path();
  const auto layer = [](const char* module, const char* name) {
    return py::module_::import(module).attr(name);
  };
  using py::literals::operator""_a;
  auto packet = layer("scapy.layers.l2", "Ether")("src"_a = link.source.text(),
                                                  "dst"_a = link.destination.text());
  if (link.vlan) packet = packet / layer("scapy.layers.l2", "Dot1Q")("vlan"_a = link.vlan->id);
  return packet /
         layer("scapy.layers.inet", "IP")("src"_a = ip.source.text(),
                                          "dst"_a = ip.destination.text(), "flags"_a = "DF") /
         layer("scapy.layers.inet", "UDP")("sport"_a = port, "dport"_a = roce_port, "chksum"_a = 0);
}

py::object expect(Connection& qp, const std::string& text, const py::function& matches,
                  const std::string& rule) {
  const auto test = [&](const RocePacket& packet) {
    return static_cast<bool>(py::bool_(matches(to_scapy(static_cast<const Heard&>(packet).bytes))));
  };
  return to_scapy(qp.expect({text, test}, rule.c_str()).bytes);
}

Connection& connect(Dialogue& t, std::uint32_t pmtu, std::optional<std::uint32_t> first_psn,
                    std::uint32_t timeout, std::uint32_t retry_count, std::uint32_t rnr_retry) {
  if (!is_pmtu(pmtu) || timeout > 31 || retry_count > 7 || rnr_retry > 7) {
    throw py::value_error("a queue pair cannot have these settings");
  }
  ConnectionOptions options{.ip = IpVersion::v4};  // Scapy computes no iCRC over IPv6
  if (first_psn) options.first_psn = Psn(*first_psn);
  options.settings = {
      .pmtu = pmtu, .timeout = timeout, .retry_count = retry_count, .rnr_retry = rnr_retry};
  return t.connect_to_responder(options);
}

void bind_connection(py::module_& module) {
  using py::literals::operator""_a;
  py::class_<Connection>(module, "Connection")
      .def_property_readonly("headers", headers_of)
      .def_property_readonly("number", [](Connection& qp) { return qp.handle().number; })
      .def_property_readonly("address", [](Connection& qp) { return qp.handle().address; })
      .def_property_readonly("r_key", [](Connection& qp) { return qp.handle().r_key; })
      .def("psn", [](Connection& qp, int index) { return qp.psn(index).value(); })
      .def("nic_psn", [](Connection& qp, int index) { return qp.nic_psn(index).value(); })
      .def("send",
           [](Connection& qp, const py::object& packet) {
             const std::string frame = py::bytes(packet.attr("__bytes__")());
             qp.send_frame({frame.begin(), frame.end()});
           })
      .def("expect", expect)
      .def("expect_silence",
           [](Connection& qp, const std::string& rule) { qp.expect_silence(rule.c_str()); })
      .def(
          "post",
          [](Connection& qp, const std::string& verb, std::uint32_t size, std::uint32_t count,
             std::uint32_t offset) {
            qp.post({named<Verb>(verb, {"write", "write-immediate", "send", "send-immediate",
                                        "read", "fetch-add", "compare-swap", "receive"}),
                     size, count, offset});
          },
          "verb"_a, "size"_a = 8, "count"_a = 1, "offset"_a = 0)
      .def("expect_completion",
           [](Connection& qp, const std::string& status, const std::string& rule) {
             qp.expect_completion(
                 named<Status>(status, {"success", "flushed", "retry-exceeded",
                                        "rnr-retry-exceeded", "remote-invalid-request",
                                        "remote-access-error", "remote-operational-error"}),
                 rule.c_str());
           })
      .def("memory", [](Connection& qp, std::uint32_t offset,
                        std::uint32_t size) { return to_bytes(qp.memory(offset, size)); })
      .def("require",
           [](Connection& qp, const std::string& rule, bool met, const std::string& expected,
              const std::string& observed) { qp.require(rule.c_str(), met, expected, observed); });
}

void bind_dialogue(py::module_& module) {
  using py::literals::operator""_a;
  py::class_<Dialogue> dialogue(module, "Dialogue");
  for (const auto* name : {"connect_to_responder", "connect_to_requester"}) {
    dialogue.def(name, connect, py::return_value_policy::reference, "pmtu"_a = 1024,
                 "first_psn"_a = py::none(), "timeout"_a = 22, "retry_count"_a = 6,
                 "rnr_retry"_a = 7);
  }
  dialogue.def("measure",
               [](Dialogue& t, const std::string& name, double value, const std::string& unit) {
                 if (!std::isfinite(value)) throw py::value_error("a figure must be finite");
                 t.measure(name, {value, unit});
               });
}

/// Lets what ends a dialogue pass through Python, as an exception that `except Exception` misses.
void carry_through(std::exception_ptr error) {  // NOLINT(performance-unnecessary-value-param)
  try {
    std::rethrow_exception(error);
  } catch (const Abandoned&) {
  } catch (const Unsupported&) {
  } catch (const Inconclusive&) {
  } catch (const Interrupted&) {
  } catch (const TesterError&) {
  }
  pending = error;
  PyErr_SetString(PyExc_BaseException, "the dialogue has ended");
}

void start_python() {
  if (Py_IsInitialized() != 0) return;
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.install_signal_handlers = 0;
  config.buffered_stdio = 0;
  config.write_bytecode = 0;
  // Another Python, without Scapy, may come first on the path.
  PyConfig_SetBytesString(&config, &config.program_name, WIREPROOF_PYTHON);
  const auto status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  if (PyStatus_Exception(status) != 0) throw TesterError("Python did not start");
  py::module_::import("wireproof");
  // Scapy warns of the host's interfaces and routes, which a dialogue does not use.
  py::module_::import("logging").attr("getLogger")("scapy.runtime").attr("setLevel")("ERROR");
}

std::string traceback_of(const py::error_already_set& error) {
  const auto lines = py::module_::import("traceback")
                         .attr("format_exception")(error.type(), error.value(),
                                                   error.trace() ? error.trace() : py::none());
  return py::str("")
      .attr("join")(lines)
      .attr("strip")()
      .attr("encode")("utf-8", "replace")
      .cast<std::string>();
}

}  // namespace

void run_script(Dialogue& dialogue, const std::string& source, const std::string& path) {
  start_python();
  pending = nullptr;
  try {
    const auto builtins = py::module_::import("builtins");
    py::dict names;
    names["__name__"] = "wireproof_case";
    builtins.attr("exec")(builtins.attr("compile")(py::bytes(source), path, "exec"), names);
    if (!names.contains("run")) throw TesterError(path + " has no function run(t)");
    names["run"](py::cast(&dialogue, py::return_value_policy::reference));
  } catch (const py::error_already_set& error) {
    if (!pending) throw TesterError(traceback_of(error));
  }
  if (pending) std::rethrow_exception(std::exchange(pending, nullptr));
}

}  // namespace wireproof

PYBIND11_EMBEDDED_MODULE(wireproof, module) {
  wireproof::bind_connection(module);
  wireproof::bind_dialogue(module);
  py::register_exception_translator(wireproof::carry_through);
}
