#pragma once

#include "ops/attention/output.h"

// Batch-invariant split-KV, for CPUs and for the reproducible mode of GPUs. The keys are cut into
// *segments* of `AttentionSpec::segment_keys` positions, at fixed multiples of that number. Each
// segment has its own online softmax, and a query's segments are merged in order. Either one group
// does all of that, or several groups leave the merge to a second launch. The arithmetic is the
// same, so the result's bits do not depend on how the work was divided.

namespace lanewise::ops {

/// Every split has scratch for the same number of segments. A split that has fewer writes this as
/// the next segment's row sum, and a CPU's merge stops there. So a short sequence in a large cache
/// costs little. A GPU's merge reads many slots at once, so there it goes in all that are left.
inline constexpr float end_of_split = -1;

/// A partial without visible keys is the identity, so it does not matter which of those a query
/// block visits.
Partial merged(const Partial& earlier, const Partial& later);

/// Multiplies a row's merged accumulator by the factor from `Output::finish`.
Val normalize_merged(const Val& acc, const Val& factor);

}  // namespace lanewise::ops
