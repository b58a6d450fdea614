#pragma once

#include <optional>

#include "ops/gemm/launch.h"
#include "ops/kv_cache/place.h"
#include "ops/rope/rotation.h"

namespace lanewise::ops {

struct NormRopeSpec {
  DType dtype = bf16;
  int size = 128;  ///< The head size, which is even.
  ViewForm keys;
  ViewForm values;
  CacheForm form = CacheForm::linear;
  DType position_dtype = i32;
  DType place_dtype = i32;
  ViewForm queries;
  std::optional<ViewForm> query_norm;
  std::optional<ViewForm> key_norm;
  int lanes = 1;  ///< The threads that hold a head: 1 on a CPU, and a subgroup on a GPU.
  DType index_type = i32;

  int subgroups() const { return lanes == 1 ? 1 : 4; }
  /// The heads that a GPU's subgroup loads together.
  int heads() const { return lanes == 1 ? 0 : 4; }

  bool operator==(const NormRopeSpec&) const = default;
};

KernelDef norm_rope_kernel(const NormRopeSpec& spec);

/// Where the tokens' Q, K and V go.
struct QkvTarget {
  Rotation rotation;
  Tensor positions;  ///< [batch, tokens], as is `places`.
  Tensor places;
  Tensor queries;  ///< [batch, heads, tokens, size]
  CacheForm form;
  KvCache cache;
};

/// Ends a GPU product's epilogue with RoPE and the cache append. Its columns are those of the
/// concatenated Q, K and V from `first_column` on. Both that and the head size must be multiples of
/// `gemm::longest_run`.
void add_rope_epilogue(gemm::Args& args, const QkvTarget& target, int64_t first_column);

}  // namespace lanewise::ops
