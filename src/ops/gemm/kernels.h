#pragma once

#include <optional>
#include <variant>

#include <lanewise/ops/weight_format.h>
#include <lanewise/runtime/commands.h>
#include <lanewise/tile/pipeline.h>

#include "ops/gemm/epilogue.h"
#include "ops/gemm/subgroup_split_k.h"

// A kernel is a `Spec`, which says what its operands and its epilogue are, and a main loop with its
// tile sizes. Each main loop's file starts with its algorithm and its launch contract.

namespace lanewise::ops::gemm {

/// A dense input: [..., M, K] or [..., N, K], or its transpose. A batch axis of extent 1 is
/// broadcast.
struct MatrixSpec {
  ViewForm form;
  int rank = 3;
  bool transposed = false;

  bool operator==(const MatrixSpec&) const = default;
};

/// How a group finds its weight matrix and its rows of "out". The kernels for packed weights call
/// those rows tokens; in a MoE layer, each is one (token, expert) choice.
enum class Rows : uint8_t {
  all,          ///< One matrix multiplies all rows.
  moe_indexed,  ///< MoE for few tokens: y is a row, and "experts" names its matrix.
  moe_grouped,  ///< MoE grouped GEMM: y is an expert, and "starts" and "order" list its rows.
};

struct Spec {
  MatrixSpec a;
  MatrixSpec b;  ///< Unused if b is packed, and so has a `format`.
  std::optional<WeightFormat> format;
  Rows rows = Rows::all;
  DType experts_dtype = i32;
  std::optional<ViewForm> norm;  ///< The weight of a `NormPrologue`.
  DType index_type = i32;
  /// With split-K, "out" holds the partials, with the split as its outermost index.
  bool split_k = false;
  EpilogueSpec epilogue;

  bool operator==(const Spec&) const = default;
};

/// Block K on a CPU. Each block is summed by one chain of FMAs, and the blocks are then added in
/// order. The GEMM and the ordered GEMV both use it, which makes their results bitwise equal.
inline constexpr int cpu_block_k = 128;

struct TiledGemm {
  static constexpr auto name = "matmul";
  int rows = 0;     ///< Block M.
  int columns = 0;  ///< Block N.
  int block_k = 0;
  PipelineSpec pipeline;
  int edge_rows = 0;    ///< See `FetchOptions::edge_extent`.
  int out_buffers = 0;  ///< See `TileWriter`.
  CacheHint b_cache = CacheHint::normal;
  /// The elements along K of b that are prefetched to L2 before the PDL wait. Above 0, b must be
  /// one matrix that is not transposed.
  int early_depth = 0;

  /// A cluster's tiles are stacked along M, so one TMA multicast of the b tile serves them all.
  int cluster_rows() const { return rows * pipeline.cluster; }
  void trace(Kernel& k, const Spec& p) const;
  bool operator==(const TiledGemm&) const = default;
};

struct Gemv {
  static constexpr auto name = "matvec";
  int rows = 1;     ///< An upper bound on M.
  int columns = 4;  ///< Output columns per group.
  int threads = 1;
  int width = 8;  ///< Elements per load.
  int loads = 2;  ///< Loads in flight per thread, for each row of b.
  /// Whether K is a multiple of `width` and both inputs are aligned, so that loads are whole
  /// vectors.
  bool has_whole_loads = true;
  CacheHint b_cache = CacheHint::normal;

  void trace(Kernel& k, const Spec& p) const;
  bool operator==(const Gemv&) const = default;
};

/// It requires `MatrixAtom::m16n8`, aligned rows of f16 or bf16, and a K that is a multiple of 8.
struct SkinnyGemm {
  static constexpr auto name = "matmul_skinny";
  static constexpr int load_depth = 32;  ///< Four lanes load 16 bytes each of one row.
  SubgroupSplitK tile;                   ///< Of one strip.
  int resident_groups = 1;
  int loads = 4;  ///< Loads in flight per lane, for each of its rows.

  void trace(Kernel& k, const Spec& p) const;
  bool operator==(const SkinnyGemm&) const = default;
};

struct OrderedGemv {
  static constexpr auto name = "ordered_matvec";
  int rows = 1;   ///< An upper bound on M.
  int width = 8;  ///< The f32 per SIMD register, and so the rows of b per panel.
  /// Two f16 or bf16 are transposed as one 32-bit word, which halves the shuffles.
  bool takes_pairs = false;
  int panels = 1;               ///< Panels per group, as independent FMA chains.
  bool has_whole_steps = true;  ///< Whether K is a multiple of `step()`.
  bool prefetches = false;      ///< Whether to prefetch the next group's rows of b.

  /// The elements along K that are transposed together.
  int step() const { return takes_pairs ? 2 * width : width; }
  int columns() const { return panels * width; }
  void trace(Kernel& k, const Spec& p) const;
  bool operator==(const OrderedGemv&) const = default;
};

/// Where the activations are quantized to int8.
enum class Quantization : uint8_t {
  none,
  separate,  ///< In an earlier launch. The kernel takes "x_q8" in place of "x".
  fused,     ///< In the kernel, into dynamic shared memory. Only for the SIMT form.
};

struct QuantGemv {
  static constexpr auto name = "linear_quant_gemv";
  Quantization quantization = Quantization::none;
  int tokens = 1;  ///< Per pass over the weights. The SIMT form makes one pass.
  int threads = 1;
  int width = 16;     ///< Weight rows per thread.
  int in_flight = 1;  ///< Units that a thread loads before it uses the first.
  CacheHint cache = CacheHint::normal;
  int strips_ahead = 0;  ///< The single-thread form's prefetch distance, in strips.

  void trace(Kernel& k, const Spec& p) const;
  bool operator==(const QuantGemv&) const = default;
};

/// It requires `Rows::all` and `MatrixAtom::m16n8`, and takes "x_q8" in the interleaved layout.
struct Int8Gemm {
  static constexpr auto name = "linear_int8_gemm";
  SubgroupSplitK tile;
  CacheHint cache = CacheHint::normal;
  int resident_groups = 1;
  bool preloads_x = false;  ///< Whether a K step loads all its activations before the first MMA.
  bool prefetches = false;  ///< Whether a subgroup prefetches the weights of its next K step.

  void trace(Kernel& k, const Spec& p) const;
  bool operator==(const Int8Gemm&) const = default;
};

/// TMA cannot gather, so with it "x" must have a row for each of `Tokens`, in their order.
struct DequantGemm {
  static constexpr auto name = "linear_dequant_gemm";
  int rows = 0;  ///< Weight rows per tile.
  int tokens = 0;
  int block_k = 0;
  /// The K of one iteration of the main loop, a multiple of `block_k`. If it is whole blocks of the
  /// format, the position of each scale in its header is a constant.
  int step_k = 0;
  PipelineSpec pipeline;
  int steps_ahead = 0;  ///< The weights' prefetch distance in K steps, or 0 for none.

  void trace(Kernel& k, const Spec& p) const;
  bool operator==(const DequantGemm&) const = default;
};

struct SplitKReduce {
  static constexpr auto name = "matmul_split_k_reduce";
  static constexpr int threads = 128;
  static constexpr int width = 4;

  static void trace(Kernel& k, const Spec& p);
  bool operator==(const SplitKReduce&) const = default;
};

using MainLoop = std::variant<TiledGemm, Gemv, SkinnyGemm, OrderedGemv, QuantGemv, Int8Gemm,
                              DequantGemm, SplitKReduce>;

KernelDef kernel_of(Spec spec, const MainLoop& loop);

/// The (token, expert) choices of a MoE layer, sorted by expert. Both are i32 scratch.
struct SortedChoices {
  Tensor order;   ///< The row-major indices into `experts`, sorted stably by expert.
  Tensor starts;  ///< Expert e has `order[starts[e]]` up to `order[starts[e + 1]]`.
};

/// `experts` is [T, k] and not empty, and `count` is the number of experts.
SortedChoices sort_by_expert(Commands& commands, const Tensor& experts, int64_t count);
KernelDef expert_sort_kernel(bool simt, DType experts_dtype, DType index_type);

}  // namespace lanewise::ops::gemm
