#include "tile/team.h"

#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "dsl/trace.h"

namespace lanewise::tile {

void check_team(int team, int limit) {
  dsl::Trace& trace = dsl::Trace::at(SourceLocation{});
  const std::optional<int> threads = trace.kernel().fixed_threads();
  if (is_power_of_two(team) && team <= limit) {
    if (threads.value_or(1) % team == 0) return;
    if (!threads && limit <= subgroup_size)
      return trace.kernel().require(group_size() % team == 0, "the group must be whole teams");
  }
  trace.reject(
      fmt::format("a team of {} must be a power of two up to {} that divides the group's size{}",
                  team, limit, limit > subgroup_size ? ", which threads() must have fixed" : ""));
}

int most_whole_subgroups() {
  Kernel& k = Kernel::current();
  k.require(group_size() % subgroup_size == 0, "the group must be whole subgroups");
  return static_cast<int>(
      ceil_div(k.fixed_threads().value_or(k.target().max_threads), subgroup_size));
}

Val gather_subgroups(const Val& value, const Val& otherwise) {
  const View values =
      Kernel::current().shared("partials", value.dtype(), {subgroup_size, value.width()});
  values[subgroup_id()].store(0, value, {.mask = lane_id() == 0});
  barrier();
  const Val exists = lane_id() * subgroup_size < group_size();
  return values[lane_id()].load(0, {.width = value.width(), .mask = exists, .fallback = otherwise});
}

}  // namespace lanewise::tile
