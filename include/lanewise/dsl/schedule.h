#pragma once

#include <vector>

#include <lanewise/dsl/control.h>

// Roles within a group, groups within a cluster, and launches that overlap.

namespace [[gnu::visibility("default")]] lanewise {

struct Role {
  int threads = 0;  ///< A multiple of 32, or of 128 if any role has a budget.
  /// For each thread, where the target can move registers between roles: a multiple of 8 from 24 to
  /// 256. Either all roles have a budget, or all have 0.
  int registers = 0;
  Block body;
};

/// Gives each role the next so many threads, which must add up to the fixed group size.
void split_roles(const std::vector<Role>& roles, SourceLocation where = SourceLocation::here());

/// `subgroup_id`, in a form that a GPU keeps once for the subgroup. All its lanes must call this.
Val uniform_subgroup_id(SourceLocation where = SourceLocation::here());

/// The group's position in its cluster; see `Kernel::cluster`.
Val cluster_rank(SourceLocation where = SourceLocation::here());
/// A `barrier` for all the threads of the cluster.
void cluster_barrier(SourceLocation where = SourceLocation::here());

// A launch may start while the one before it runs, if that one has called
// `let_later_launches_start` and this one waits. What it reads before the wait is then sure to be
// written by neither. Both calls do nothing on a target without `has_early_start`.

/// It must be outside any branch or loop, and before any `return_if` or write to a view.
void wait_for_earlier_launches(SourceLocation where = SourceLocation::here());
void let_later_launches_start(SourceLocation where = SourceLocation::here());

}  // namespace lanewise
