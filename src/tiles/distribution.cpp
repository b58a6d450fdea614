#include "tiles/distribution.h"

#include <lanewise/dsl.h>

namespace lanewise::tiles_internal {

CrewBarrier::CrewBarrier(const Plan& plan) : threads_(plan.threads) {
  if (!plan.pipeline.boxes) return;
  phases_.emplace("crew_barrier", 1);
  parity_.emplace(Val(0));
  when(thread_id() == 0, [&] { phases_->init(0, threads_); });
}

void CrewBarrier::wait() {
  if (!phases_) return threads_ > 1 ? barrier() : void();
  phases_->arrive(0);
  phases_->wait(0, *parity_);
  *parity_ ^= 1;
}

Val Patch::distances(const Operand& start) const {
  std::vector<Val> parts;
  for (int i = 0; i < width(); ++i) parts.emplace_back(i / run * gap + i % run);
  return pack(parts) + start;
}

Val Patch::is_real() const { return limit ? has_row & (distances() < *limit - column) : has_row; }

Patch Patch::within(Shape shape) const {
  const bool has_rows = shape.rows > 1;
  const bool has_columns = shape.columns > 1;
  return {.row = has_rows ? row : Val(0),
          .column = has_columns ? column : Val(0),
          .run = has_columns ? run : 1,
          .runs = has_columns ? runs : 1,
          .gap = gap,
          .slot = has_rows ? slot : 0,
          .first_run = has_columns ? first_run : 0,
          .has_row = has_rows ? has_row : Val(true),
          .limit = has_columns ? limit : std::nullopt,
          .is_owner = is_owner};
}

Val Patch::widened(const Val& values) const {
  return values.width() == 1 ? splat(values, width()) : values;
}

}  // namespace lanewise::tiles_internal
