#pragma once

#include <functional>
#include <optional>

#include <lanewise/dsl/kernel.h>
#include <lanewise/tile/stream.h>

#include "ops/tuning.h"

// What the ops share that compute each element of an output from its position alone.

namespace lanewise::ops {

struct FillSpec {
  DType dtype = f32;
  DType index_type = i32;
  int strided_rank = 0;  ///< 0 for a contiguous output.
  int alignment = 0;
  int threads = 0;  ///< 0 if the launch chooses.
  StreamShape stream;
  CacheHint cache = CacheHint::normal;

  bool operator==(const FillSpec&) const = default;
};

/// The spec for a contiguous output.
FillSpec fill_spec(const Tuning& tuning, DType dtype, int alignment = 16);

struct FillPlan {
  FillSpec spec;
  LaunchShape shape;
  Tensor out;  ///< The argument to pass as "out".
};

struct FillOptions {
  std::optional<int> threads;  ///< Forces a group size.
  bool is_costly = false;      ///< Whether an element takes about as long to compute as to store.
};

FillPlan plan_fill(const Commands& commands, const Tensor& out, const FillOptions& options = {});

/// Declares "out", and stores `generate(index, width)` at each of its row-major positions. Any grid
/// along x works, and a group for each tile of the stream is the fastest.
void fill(Kernel& k, const FillSpec& spec, const std::function<Val(const Val&, int)>& generate);

}  // namespace lanewise::ops
