#include "ops/draw.h"

#include <gtest/gtest.h>

#include "suite/harness/parallel.h"
#include "suite/harness/runner.h"
#include "support/kernels.h"

namespace lanewise::suite {

void check_drawn(Case (*draw_case)(Draw&),
                 const std::map<std::string, std::vector<int64_t>>& variants, int quick_count) {
  std::vector<Case> cases;
  for (int seed = 0; seed < (is_full_run() ? 20 * quick_count : quick_count); ++seed) {
    Draw draw(seed);
    const Group group = Group(cases, "seed-" + std::to_string(seed)).tuned(draw.tuning(variants));
    group.add(draw_case(draw));
  }
  run_cases(cases, Device::open_default(), host_cores(),
            [](const Case& drawn, const Outcome& outcome) {
              const bool can_run = drawn.dtype != f64 || Device::open_default().target().has_f64;
              EXPECT_EQ(outcome.status, can_run ? Status::passed : Status::skipped)
                  << drawn.name() << ": " << outcome.reason;
            });
}

}  // namespace lanewise::suite
