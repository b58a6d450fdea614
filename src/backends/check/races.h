#pragma once

#include <string>

#include "backends/check/state.h"

namespace lanewise::check {

/// Reports what `History::note` has found. `access` is the step's, and `subscript` names the
/// element.
[[noreturn]] void report_race(const Step& step, int symbol, const std::string& subscript,
                              const Stamp& earlier, const Stamp& access);

}  // namespace lanewise::check
