#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <lanewise/dsl/val.h>

#include "ir/op.h"

namespace lanewise::ops {

/// A `score_mod` or a `mask_mod` after tracing: a straight line of scalar operations. The kernels
/// replay it on vectors (mod.h) and on intervals (mod_bounds.h). Two functions that compute the
/// same have equal programs, and so share their kernels.
struct [[gnu::visibility("hidden")]] ModProgram {
  /// The arguments, which are also the first steps.
  enum Input : uint8_t { score, sequence, head, query, key, input_count };

  struct Step {
    /// `scalar` for an argument, `constant`, `load` with an index per axis, or an elementwise op.
    ir::Op op;
    DType dtype;
    std::vector<int> operands;  ///< Earlier steps.
    uint64_t bits = 0;          ///< A constant's bits, or the number of the array to load from.
    int inputs = 0;             ///< A bit for each `Input` that the value depends on.

    bool uses(Input input) const { return (inputs >> input & 1) != 0; }
    /// Whether it may differ between the keys of one query.
    bool is_per_key() const { return uses(score) || uses(key); }
    bool operator==(const Step&) const = default;
  };

  std::vector<Step> steps;
  int result = 0;

  bool uses(Input input) const { return steps[result].uses(input); }
  /// Whether it loads an element for each key, which takes a GPU many registers.
  bool loads_per_key() const;
  bool operator==(const ModProgram&) const = default;
};

enum class ModKind : uint8_t { score, mask };

/// Calls `function` once with (score, b, h, q_idx, kv_idx), or for a mask without the score.
ModProgram trace_mod(ModKind kind, const std::function<Val(std::span<const Val>)>& function);

/// For the function that `trace_mod` is running: an element of the array with this number.
Val read_mod_array(int array, DType dtype, std::span<const Val> indices, SourceLocation where);

}  // namespace lanewise::ops
