#pragma once

#include <vector>

#include "ir/function.h"

namespace lanewise::ir {

/// One step of a group's work on a processor that runs its subgroups one after another.
///
/// A barrier ends a *phase*: a run of nodes that each subgroup finishes before the next starts it.
/// Control flow around a barrier is the same for the whole group, so it runs once, between phases.
struct GroupStep {
  Region phase;  ///< Empty for control flow.
  /// What the phase uses from earlier ones: values, variables and counters, in order of id.
  std::vector<Id> inputs;

  Id control = no_id;  ///< A `when`, a loop or a `break_if`.
  std::array<std::vector<GroupStep>, 2> nested;
};

/// How a value reaches a later phase.
enum class Carry : uint8_t {
  unneeded,
  recomputed,  ///< It follows cheaply from leaves and counters.
  saved,       ///< Each subgroup keeps it in memory.
  counter,     ///< It is the counter of a loop between phases.
};

struct PhasePlan {
  std::vector<GroupStep> steps;
  std::vector<Carry> carries;  ///< By id.
};

/// Splits a function with flat exits at its barriers. A group of one subgroup is a single phase.
PhasePlan split_at_barriers(const Function& function);

}  // namespace lanewise::ir
