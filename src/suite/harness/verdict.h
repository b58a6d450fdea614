#pragma once

#include <stdexcept>
#include <utility>

#include "base/fail.h"

namespace lanewise::suite {

/// Thrown by a check that finds a wrong result.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Thrown, with the reason, by a case that cannot run on this machine.
struct Skip : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void mismatch(fmt::format_string<Args...> format, Args&&... args) {
  throw Mismatch(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace lanewise::suite
