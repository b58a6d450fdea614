#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/dsl/kernel.h>
#include <lanewise/runtime/commands.h>

#include "differential/generator/dice.h"
#include "support/numbers.h"

// All that the host must know of a random kernel: its launch and its arguments.

namespace lanewise::differential {

/// The parts of the language that some target lacks.
struct Features {
  static Features of(const Target& target) {
    return {target.has_f64, target.has_64_bit_atomics, target.has_ordered_atomics};
  }

  bool has_f64 = true;
  bool has_64_bit_atomics = true;
  bool has_ordered_atomics = true;
};

/// Who may touch which elements of a tensor.
enum class Role : uint8_t {
  input,   ///< Any thread reads any element.
  owned,   ///< [group][row][thread * chunk]: each thread reads and writes its own chunks.
  board,   ///< [group][thread * chunk]: threads write their own chunks between barriers.
  tally,   ///< Any thread updates any element with one kind of atomic, and none reads.
  digest,  ///< [group * thread * chunk]: a hash of each thread's values of width `chunk`.
};

struct TensorPlan {
  std::string name;
  Role role = Role::input;
  DType dtype = f32;
  Dims shape;
  int chunk = 1;
  Combine combine = Combine::add;  ///< Of a tally.
  bool has_alias = false;          ///< Whether it is passed a second time, as `alias_name`.

  ViewSpec spec;
  Dims strides;
  int64_t offset = 0;
  std::vector<Bits> buffer;  ///< With margins and gaps, which the kernel must leave alone.

  std::string alias_name() const { return name + "_again"; }
};

struct ScalarPlan {
  std::string name;
  DType dtype = f32;
  Bits bits = 0;
  bool is_in_tensor = false;
};

/// What most of a kernel's statements are about. Many faults need several of one kind to meet.
enum class Theme : uint8_t { arithmetic, indices, memory, control, everything };

/// The bytes of dynamic shared memory that each thread may use.
inline constexpr int dynamic_bytes_per_thread = 16;

struct Plan {
  Features features;
  Theme theme = Theme::everything;
  LaunchShape shape;
  bool has_fixed_threads = true;
  std::optional<int> max_threads;  ///< Declared by some kernels whose launch chooses.
  DType index_type = i32;

  // A kernel favours a few dtypes and widths, so that its values meet each other.
  std::vector<DType> dtypes;
  std::vector<int> widths;
  int statements = 0;

  std::vector<TensorPlan> tensors;
  std::vector<ScalarPlan> scalars;
};

Plan make_plan(Dice& dice, const Features& features);

DType any_dtype(Dice& dice, const Features& features);
/// An edge value, a small number or random bits.
Bits any_element(Dice& dice, DType dtype);
/// One that suits the dtype.
Combine any_combine(Dice& dice, DType dtype);

}  // namespace lanewise::differential
