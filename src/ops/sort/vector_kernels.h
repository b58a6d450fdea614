#pragma once

#include <lanewise/dsl/kernel.h>

// The kernels of a merge sort for one thread with wide vectors. Rows have a stride of 1, and are
// cut into *spans* of "span" keys, a multiple of the block. The merges go back and forth between
// "out_keys" and a spare buffer. Until the last, the buffers hold integer keys.

namespace lanewise::ops {

struct VectorSortSpec {
  DType dtype = f32;
  /// Whether the output is the u64 indices that sort the row stably. A key of up to four bytes then
  /// shares a word with its position.
  bool gives_indices = false;
  DType index_type = i32;
  int rank = 2;
  int lanes = 16;    ///< The keys in one SIMD register.
  int block = 256;   ///< The keys that one network sorts.
  int window = 128;  ///< The keys that one step of a merge writes. 0 if a row is one block.

  DType out_dtype() const { return gives_indices ? u64 : dtype; }
  bool operator==(const VectorSortSpec&) const = default;
};

/// Sorts each span by itself, with any number of groups, and works in place. A span takes "merges"
/// rounds of merging, and "later_merges" follow in other launches. "spare" has a row for each group
/// if none follow, and for each row otherwise.
KernelDef sort_spans_kernel(const VectorSortSpec& spec);

/// Merges pairs of runs of 2^"level" spans from "keys" to "out_keys", with a group for each span.
KernelDef merge_spans_kernel(const VectorSortSpec& spec);

}  // namespace lanewise::ops
