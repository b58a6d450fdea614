#pragma once

#include <optional>
#include <vector>

#include <lanewise/runtime/commands.h>

#include "ops/gemm/subgroup_split_k.h"
#include "ops/view_form.h"

// Int8 activation quantization, similar to llama.cpp's Q8_1. Each unit of 32 activations along K
// becomes 12 words:
//
//     0 to 7   the 32 int8 values, permuted as the weights' codes are (see weights/packing.h)
//     8        the f32 scale, max|x| / 127
//     9 to 11  the i32 sums of the first 16 values, of the last 16, and of all 32
//
// The sums let a kernel apply the weights' zero point and offset after the integer dot product.

namespace lanewise::ops::gemm {

/// The i32 words per unit of one token.
inline constexpr int q8_unit_words = 12;
/// An interleaved row is padded with zeros to a multiple of this many units.
inline constexpr int padded_units = 4;

struct QuantizeActivationsSpec {
  ViewForm x;
  int rank = 2;
  bool simt = false;
  DType index_type = i32;
  bool interleaves = false;      ///< Whether to interleave blocks of tokens, for the int8 GEMM.
  std::optional<ViewForm> norm;  ///< The weight of an RMSNorm to apply first.

  int threads() const { return simt ? (norm ? 128 : 64) : 1; }
  bool operator==(const QuantizeActivationsSpec&) const = default;
};

KernelDef quantize_activations_kernel(const QuantizeActivationsSpec& spec);
/// Launches that kernel, and gives its result in scratch. `norm_weight` may be undefined.
Tensor quantize_activations(Commands& commands, const Tensor& x, const Tensor& norm_weight,
                            float norm_eps, bool interleaves, DType index_type);

/// Loads the 32 elements of a unit as f32.
Val load_unit(const View& row, const Val& unit);
/// Quantizes 32 f32 into the 12 words above.
Val quantize_unit(const Val& values);

class Q8Unit {
 public:
  /// Loads a unit from a row of quantized activations that is not interleaved.
  Q8Unit(const View& x_q8, const Val& unit);

  /// Four int8 in an i32, as an operand of `dot4`.
  Val quad(int share, int half) const;
  Val scale() const;
  /// The sum of the int8 values: of the first 16 for 0, the last 16 for 1, and all 32 for 2.
  Val sum(int half) const;

 private:
  std::vector<Val> words_;
};

/// A lane's part of the MMA's operand B, for one unit of a block of 8 tokens.
struct Q8Fragment {
  /// Loads it from a row in the interleaved layout. `by_halves` is for formats with a scale per 16.
  static Q8Fragment load(const View& x_q8, const Val& unit, bool by_halves);

  Val quads;  ///< Two i32: eight int8 of the token `lane / 4`.
  // These have an f32 for each of the two tokens whose accumulators the lane holds.
  Val scales;
  std::vector<Val> scaled_sums;  ///< Scale times sum, for each half or for the whole unit.
};

}  // namespace lanewise::ops::gemm
