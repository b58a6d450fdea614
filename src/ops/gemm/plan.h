#pragma once

#include <optional>

#include "ops/gemm/kernels.h"
#include "ops/gemm/launch.h"

namespace lanewise::ops::gemm {

/// Rewrites the views with as few axes and as many rows as their strides allow. Row-major order is
/// kept, except that a dense product whose steps are all elementwise may be transposed, if
/// `may_transpose`.
void simplify_layout(Args& args, bool may_transpose);

/// Transposes the view if that makes its last stride 1, and cuts its broadcast batch axes to extent
/// 1.
MatrixSpec prepare_matrix(Tensor& matrix);

/// The sizes and layout properties that choose a kernel, but are not compiled into it.
struct Problem {
  int64_t matrices = 1;
  int64_t m = 0;  ///< The rows of each matrix. With experts, the rows of all of them together.
  int64_t n = 0;
  int64_t k = 0;
  bool inputs_allow_tma = true;
  bool out_allows_tma = true;
  bool has_norm = false;
  bool allows_tf32 = false;
  bool may_quantize_a = true;
  bool is_batch_invariant = false;
  /// Whether a GPU's plan must sum and round in a way that does not depend on M.
  bool is_reproducible = false;
};

/// The form that an earlier launch must give `a`.
enum class Staging : uint8_t { none, f32_copy, int8, interleaved_int8, expert_order };

struct Plan {
  MainLoop loop;
  LaunchShape shape;
  Staging staging = Staging::none;
  bool can_fuse_norm = false;  ///< Whether the main loop can take a `NormPrologue`.
  int64_t split_count = 1;
  int64_t steps_per_split = 0;

  bool quantizes_a() const {
    return staging == Staging::int8 || staging == Staging::interleaved_int8;
  }

  /// Cuts `steps` blocks of K into at most `wanted` splits, none of them empty.
  void split(int64_t steps, int64_t wanted) {
    steps_per_split = (steps + wanted - 1) / wanted;
    split_count = (steps + steps_per_split - 1) / steps_per_split;
  }
};

// The first two choose a main loop, and the others each plan one.
Plan plan_dense(const Tuning& tuning, const Spec& spec, const Problem& problem);
Plan plan_packed(const Tuning& tuning, const Spec& spec, const Problem& problem);
Plan plan_tiled_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem);
Plan plan_gemv(const Tuning& tuning, const Spec& spec, const Problem& problem);
Plan plan_skinny_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem);
Plan plan_ordered_gemv(const Tuning& tuning, const Spec& spec, const Problem& problem);
Plan plan_quant_gemv(const Tuning& tuning, const Spec& spec, const Problem& problem);
Plan plan_dequant_gemm(const Tuning& tuning, const Spec& spec, const Problem& problem);

Rows choose_expert_rows(const Tuning& tuning, const Problem& problem);

}  // namespace lanewise::ops::gemm
