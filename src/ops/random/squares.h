#pragma once

#include <lanewise/dsl/val.h>

namespace lanewise::ops {

/// Widynski's Squares generator: four rounds of squaring, for `count` counters a `stride` apart.
/// The key and the counter are u64, and the words u32.
Val squares(const Val& key, const Val& first_counter, int count, int stride = 1);

}  // namespace lanewise::ops
