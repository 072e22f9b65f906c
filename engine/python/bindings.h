#pragma once

#include <pybind11/embed.h>

namespace wireproof {

/// Fills the module `wireproof`, as wireproof/verbs.pyi describes it.
void bind_verbs(pybind11::module_& module);

/// A function of bridge.py.
pybind11::object bridge(const char* name);

}  // namespace wireproof
