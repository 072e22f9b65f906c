#pragma once

#include <pybind11/embed.h>
#include <pybind11/stl.h>

#include "harness/base/time.h"
#include "harness/wire/bytes.h"
#include "harness/wire/ip/address.h"

namespace wireproof {

class ScriptCase;

/// Fills the module `wireproof`, as wireproof/verbs.pyi describes it.
void bind_verbs(pybind11::module_& module);
/// Adds the classes of queue pairs to the module, and the verbs that make them to the case's class.
void bind_queue_pairs(pybind11::module_& module, pybind11::class_<ScriptCase>& test);

/// Returns a function of bridge.py.
pybind11::object bridge(const char* name);

// These convert between the program's values and a script's. A bad one raises ValueError.

double to_script_time(Time time);
pybind11::bytes to_script_bytes(Bytes bytes);
pybind11::object to_scapy(Bytes frame, Time time);
/// Returns Scapy's layers for a frame, up to its UDP header or else its IP header.
pybind11::object headers_of(Bytes frame);
Buffer frame_of(const pybind11::object& packet);
/// Returns whether the script's function `matches` holds for a packet.
bool holds_for(const pybind11::function& matches, const pybind11::object& packet);
/// Returns the place of `word` among `words`.
std::size_t index_of_word(const std::string& word, const std::vector<std::string_view>& words);
IpVersion ip_version_named(const std::string& word);

}  // namespace wireproof
