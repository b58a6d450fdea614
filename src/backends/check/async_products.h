#pragma once

#include <span>

#include "backends/check/state.h"

namespace lanewise::check {

/// Executes the `multiply_async` at which all the subgroups of `team` have met.
void start_product(Run& run, Group& group, std::span<Subgroup> team, int position);

/// Executes a `wait_for_multiplies`.
void finish_products(const Step& step);

/// Reports a step that reads or writes a variable which an unfinished product needs.
void guard_variables(const Step& step);

}  // namespace lanewise::check
