#pragma once

#include <lanewise/dsl/val.h>
#include <lanewise/ir/attributes.h>
#include <lanewise/tile/fold.h>

// Reductions over threads. Every thread gets the result, and the order of combination is fixed.
// f16 and bf16 accumulate in f32 and round once.

namespace [[gnu::visibility("default")]] lanewise {

/// Over each `team` consecutive lanes, where `team` is a power of two up to 32. The group's size
/// must be a multiple of it, or of 32 if the launch chooses, and all the lanes of the subgroup must
/// call.
Val team_reduce(const Val& value, Combine combine, int team,
                SourceLocation where = SourceLocation::here());

/// Over the whole group, of any size. Above 32 threads it contains barriers.
Val group_reduce(const Operand& value, Combine combine);

inline Val group_sum(const Operand& value) { return group_reduce(value, Combine::add); }
inline Val group_min(const Operand& value) { return group_reduce(value, Combine::min); }
inline Val group_max(const Operand& value) { return group_reduce(value, Combine::max); }

/// With a fold, which works in the value's own dtype.
Val team_reduce(const Val& value, const Fold& fold, int team,
                SourceLocation where = SourceLocation::here());
/// The group must be whole subgroups. This contains one barrier, and a loop around it needs
/// another.
Val group_reduce(const Val& value, const Fold& fold, SourceLocation where = SourceLocation::here());

/// An integer key and where it was found.
struct Candidate {
  Val key;
  Val index;
};

/// The candidate with the greatest key, and the lowest index among those, in each `team`
/// consecutive threads: a power of two that divides the group. Above 32 this contains one barrier,
/// and a loop around it needs another.
Candidate best_candidate(const Candidate& mine, int team,
                         SourceLocation where = SourceLocation::here());

}  // namespace lanewise
