#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

namespace wireproof {

/// Inside a property: any value from `least` to `most`, however early in the run.
template <class T>
T any_in(T least, T most) {
  return static_cast<T>(*rc::gen::resize(
      rc::kNominalSize,
      rc::gen::inRange(static_cast<std::int64_t>(least), static_cast<std::int64_t>(most) + 1)));
}

inline bool any_bool() { return any_in(0, 1) == 1; }

}  // namespace wireproof
