#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <lanewise/ir/target.h>

#include "backends/check/schedule.h"
#include "runtime/backend.h"

namespace lanewise::check {

struct Settings {
  /// The rounds of loops, each counted once for a subgroup, within which a group must finish.
  int64_t step_limit = 10'000'000;
  /// The only schedule to use. Tests set it.
  std::optional<Schedule> schedule;

  static Settings from_environment();
};

/// An interpreter that stands in for the target, and reports what a kernel does wrong.
std::unique_ptr<runtime::Backend> open_backend(
    Target target, const Settings& settings = Settings::from_environment());

}  // namespace lanewise::check
