#pragma once

#include <lanewise/ops/sample.h>

namespace lanewise::ops {

/// Checked arguments. All the tensors have the axes of the logits' rows, and one more.
struct SampleJob {
  Tensor logits;
  Tensor out;
  SampleOptions options;
  uint64_t offset_step = 1;  ///< What each row adds to the counter of the one before it.
};

void record_sample(Commands& commands, SampleJob job);

}  // namespace lanewise::ops
