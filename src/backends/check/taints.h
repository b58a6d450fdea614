#pragma once

#include <string_view>

#include "backends/check/state.h"

// How unspecified values arise, spread, and become faults.

namespace lanewise::check {

/// A taint, with no byte marked yet, for what the lane loads or shuffles from `place`.
Taint new_source(const Step& step, int lane, std::string place, int symbol = -1);

/// Gives the result of an elementwise op or a bitcast its taints.
void spread_taints(const Step& step);

/// Throws, or leaves a `Suspicion`. `use` may be empty if the access itself is the use.
void report_taint(const Step& step, int lane, Taint taint, std::string_view use);

/// Reports a tainted element of `value` in any of `lanes`. `use` is as in "branches on it".
inline void expect_specified(const Step& step, const Register& value, Lanes lanes,
                             std::string_view use) {
  if (!step.registers().has_taints()) return;
  const Taint* taints = step.registers().taints(value);
  for (int element = 0; element < value.type.width; ++element, taints += step.stride()) {
    for (const int lane : EachLane{lanes}) {
      if (taints[lane] != 0) report_taint(step, lane, taints[lane], use);
    }
  }
}

}  // namespace lanewise::check
