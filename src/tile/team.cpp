#include "tile/team.h"

#include "base/arithmetic.h"
#include "base/fail.h"
#include "dsl/trace.h"

namespace lanewise::tile {

void check_team(int team, int limit) {
  dsl::Trace& trace = dsl::Trace::at(SourceLocation{});
  const int threads = trace.kernel().fixed_threads().value_or(1);
  if (is_power_of_two(team) && team <= limit && threads % team == 0) return;
  trace.reject(
      fmt::format("a team of {} must be a power of two up to {} that divides the group's size, "
                  "which threads() must have fixed",
                  team, limit));
}

}  // namespace lanewise::tile
