#pragma once

#include <lanewise/dsl/val.h>

// Signed integers, of the size of the number they stand for, that compare as the numbers should
// when sorted: with a NaN of either sign above all else. They work on vectors too, and `~key`
// reverses the order.

namespace [[gnu::visibility("default")]] lanewise {

/// One key for each bit pattern, so that `from_exact_key` can restore it. -0 is below +0.
Val exact_key(const Val& number, SourceLocation where = SourceLocation::here());
Val from_exact_key(const Val& key, DType dtype, SourceLocation where = SourceLocation::here());

/// One key for the two zeros and one for all NaNs, as a stable sort needs.
Val equating_key(const Val& number, SourceLocation where = SourceLocation::here());

/// The least and the greatest value of a dtype: infinite for a float.
Val lowest_value(DType dtype, SourceLocation where = SourceLocation::here());
Val highest_value(DType dtype, SourceLocation where = SourceLocation::here());

}  // namespace lanewise
