#pragma once

#include <cstdint>

#include <lanewise/base/dtype.h>
#include <lanewise/ir/target.h>

namespace [[gnu::visibility("default")]] lanewise {

/// What multiplies tiles.
enum class MatrixUnit : uint8_t {
  wide_fma,   ///< One thread, with SIMD vectors and packed tiles. For CPUs, but it runs anywhere.
  fma,        ///< Subgroups, with scalar arithmetic. It runs anywhere.
  mma,        ///< Subgroups, with the target's `matrix_atom`. With `m16n8`, f32 is taken as TF32.
  async_mma,  ///< Fours of subgroups, with `multiply_async`. For f16 and bf16.
};

/// The fastest unit of the target that multiplies f32, f16 or bf16 without losing bits.
MatrixUnit best_matrix_unit(const Target& target, DType dtype);

/// The threads that work on a tile together, which are the first ones of the group. Its rows are
/// dealt to `down` subgroups in bands of 16, and its columns are cut into `across` equal shares.
struct Crew {
  MatrixUnit unit = MatrixUnit::fma;
  int down = 1;    ///< A multiple of 4 for `async_mma`.
  int across = 1;  ///< 1 for `async_mma`.

  /// A good crew for sums of this shape, where both numbers are multiples of 64.
  static Crew of(MatrixUnit unit, int rows, int columns);

  bool is_wide() const { return unit == MatrixUnit::wide_fma; }
  bool is_async() const { return unit == MatrixUnit::async_mma; }
  int subgroups() const { return down * across; }
  int threads() const { return is_wide() ? 1 : subgroups() * subgroup_size; }
  /// The dtype of `Fragments` that it can multiply with a tile of `dtype`.
  DType factor_dtype(DType dtype) const { return unit >= MatrixUnit::mma ? dtype : f32; }

  bool operator==(const Crew&) const = default;
};

}  // namespace lanewise
