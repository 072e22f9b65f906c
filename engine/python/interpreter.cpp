#include "engine/python/interpreter.h"

#include <pybind11/stl.h>

#include <csignal>
#include <filesystem>
#include <utility>

#include "engine/python/bindings.h"
#include "engine/python/built_in_files.h"
#include "engine/python/script_case.h"
#include "harness/base/signals.h"

namespace py = pybind11;

namespace wireproof {

namespace {

/// What a verb threw, while Python unwinds the script.
std::exception_ptr pending;

/// Lets what ends a dialogue pass through Python, as an exception that `except Exception` misses.
void carry_through(std::exception_ptr error) {  // NOLINT(performance-unnecessary-value-param)
  try {
    std::rethrow_exception(error);
  } catch (const Abandoned&) {
  } catch (const Unsupported&) {
  } catch (const MissingCapability&) {
  } catch (const Inconclusive&) {
  } catch (const Interrupted&) {
  } catch (const RestoreError&) {
  } catch (const TesterError&) {
  }
  pending = error;
  PyErr_SetString(PyExc_BaseException, "the dialogue has ended");
}

/// The layers come from the program itself, so they are always those of its release.
void load_bridge() {
  py::dict layers;
  for (const auto& file : engine_files()) {
    if (file.path.starts_with("engine/python/wireproof/"))
      layers[py::str(std::filesystem::path(file.path).stem().string())] = file.text;
  }
  const py::dict names = py::module_::import("wireproof").attr("__dict__");
  names["__path__"] = py::list();
  const py::dict own;
  names["_bridge"] = own;
  py::exec(embedded_text(engine_files(), "engine/python/bridge.py"), own);
  own["start"](layers, SIGRTMAX, py::cpp_function(throw_if_interrupted));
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
  load_bridge();
}

std::string traceback_of(const py::error_already_set& error) {
  return bridge("traceback_of")(error.value(), error.trace() ? error.trace() : py::none())
      .cast<std::string>();
}

/// A template is part of the input, so whatever goes wrong in it is an InputError.
template <class Step>
auto as_input(Step step) {
  start_python();
  try {
    return step();
  } catch (const py::error_already_set& error) {
    throw InputError(traceback_of(error));
  }
}

auto locator(const std::function<py::object()>& packet) {
  return [packet](const std::string& name) {
    return as_input([&] {
      return bridge("locate")(packet(), name).cast<std::pair<std::size_t, std::size_t>>();
    });
  };
}

}  // namespace

py::object bridge(const char* name) {
  return py::module_::import("wireproof").attr("_bridge")[name];
}

void run_script(ScriptCase& test, const std::string& source, const std::string& path) {
  start_python();
  pending = nullptr;
  try {
    const StopRelay relay(SIGRTMAX);  // for a script that is not inside a verb

    bridge("run_case")(py::bytes(source), py::bytes(path),
                       py::cast(&test, py::return_value_policy::reference));
  } catch (const py::error_already_set& error) {
    if (!pending) throw TesterError(traceback_of(error));
  }
  if (pending) std::rethrow_exception(std::exchange(pending, nullptr));
}

ScapyPacket packet_of_script(const std::string& source, const std::string& path) {
  return as_input([&] {
    auto packet = bridge("template_in")(py::bytes(source), py::bytes(path));
    const std::string bytes = py::bytes(packet.attr("__bytes__")());
    return ScapyPacket{{bytes.begin(), bytes.end()},
                       locator([=]() -> py::object { return {packet}; })};
  });
}

ScapyPacket packet_of_bytes(const Buffer& bytes) {
  return {bytes, locator([bytes] { return bridge("dissect_ip")(bytes); })};
}

}  // namespace wireproof

PYBIND11_EMBEDDED_MODULE(wireproof, module) {
  wireproof::bind_verbs(module);
  py::register_exception_translator(wireproof::carry_through);
}
