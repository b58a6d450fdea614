#pragma once

#include <map>
#include <optional>
#include <vector>

#include <lanewise/tile/pipeline.h>

#include "tiles/expand.h"
#include "tiles/program.h"

// Every decision about a kernel with tiles. Planning emits no code. Its stages are declared at the
// end, in the order in which they run, and each has a file of its own.

namespace lanewise::tiles_internal {

/// An operand of a product.
struct Factor {
  enum class Home : uint8_t {
    registers,  ///< Only for operand A.
    staged,     ///< It is computed in registers, and written to shared memory.
    loaded,     ///< It is copied from its view to shared memory, and the group waits for that.
    pipelined,  ///< The same, but the pipeline around it copies it some steps ahead.
  };

  Id source;  ///< The tile. In shared memory, a transpose of it becomes `shape.transposed`.
  TileShape shape;
  Home home;
  Id site;  ///< The node at which it is prepared.
  /// In shared memory: its position in `Plan::stage_tiles` if it is pipelined, and otherwise in
  /// `Plan::operand_tiles`.
  int buffer = -1;
  bool reuses_buffer = false;  ///< Whether a product may have read an earlier tile from there.
  bool is_common = false;      ///< Whether all groups of a cluster load the same tile.

  bool is_direct() const { return home >= Home::loaded; }
};

/// A `dot`, together with the addition that takes its result, if that can accumulate in place.
struct Product {
  Id dot;
  Id result;  ///< That addition, or else the `dot`. The product runs at this node.
  Id addend;  ///< The addition's other operand, or `no_id`.
  Id target;  ///< The variable, or the result, whose storage is the accumulator.
  int left;   ///< These two are positions in `Plan::factors`.
  int right;
};

/// A `tiles::pipeline` that loads something ahead.
struct PipelinedLoop {
  enum class Form : uint8_t {
    /// Each product is awaited at once.
    plain,
    /// A GEMM's main loop. It only accumulates, so its products stay in flight across steps.
    streaming,
    /// FlashAttention-3's. The last product of a step is issued after the first of the next step,
    /// so that it runs during the work between the two, such as a softmax.
    rotated,
  };

  Id range;
  Form form = Form::plain;
  std::vector<int> factors;  ///< Its pipelined ones.
  std::vector<Id> products;  ///< By `Product::result`, in program order.
  std::vector<bool> fetch;   ///< The nodes that compute the factors' corners.
};

/// How the value of a tile node is kept.
struct Keeping {
  /// Whether it is computed once, at its own node. Otherwise it is fused into each statement that
  /// uses it, or for the read of a variable, is that variable's storage.
  bool is_stored = false;
  /// Whether it is computed on the halves of `split_pairs` before they move between threads.
  bool is_paired = false;
  /// For a row sum, its variable and the reads that update that: whether each thread keeps only the
  /// sum of its own columns. Any other read of the variable adds those up.
  bool is_partial = false;
  std::vector<Id> sites;  ///< The statements that evaluate it.
};

/// How a kernel without products spreads a tile over threads. Each thread holds runs of adjacent
/// columns, so that loads and stores are wide and coalesced.
struct Blocking {
  int run = 1;
  int across = 1;  ///< The threads along a row, a power of two. The others go down the rows.
};

struct Plan {
  /// The threads that compute, which come first in the group.
  int threads = 1;
  /// For a kernel with products, and on a CPU.
  std::optional<Crew> crew;
  Blocking blocking;

  std::vector<Factor> factors;
  std::map<Id, Product> products;  ///< By `Product::result`.
  std::map<Id, PipelinedLoop> loops;
  /// The tiles of a pipeline stage. Different loops share those of the same shape.
  std::vector<TileShape> stage_tiles;
  std::vector<TileShape> operand_tiles;
  std::vector<Keeping> keeping;  ///< For each node.
  std::vector<bool> runs_once;   ///< For each node; see `Divergence::runs_once`.
  /// For each symbol, whether its tile accesses need barriers to see each other in program order.
  std::vector<bool> is_ordered;
  /// Whether no value moves between rows, which lets `limit_rows` skip some.
  bool keeps_rows_apart = true;

  PipelineSpec pipeline;
  /// With a producer warp: the nodes that it runs, and how many nodes of the kernel's body come
  /// before the roles split.
  std::vector<bool> producer;
  size_t common_nodes = 0;
  Id async_store = no_id;  ///< The store that goes through TMA.

  bool is_wide() const { return crew && crew->is_wide(); }
  bool is_async() const { return crew && crew->is_async(); }
};

/// The staging buffers of `Plan::async_store`, for each subgroup.
inline constexpr int async_store_buffers = 2;

struct Planning {
  const Program& program;
  const Overrides& overrides;
  const Target& target;
  Plan plan;

  /// Rejects the kernel at the line of `tiles::configure`.
  [[noreturn]] void reject_override(const std::string& problem) const {
    program.function().reject(overrides.origin, problem);
  }
};

/// Sets `threads`, `crew` and `blocking`.
void plan_threads(Planning& planning);
/// Sets `factors`, `products`, `stage_tiles` and `loops`, but not a loop's form.
void plan_products(Planning& planning);
/// Sets `is_ordered`.
void plan_ordering(Planning& planning);
/// Sets `Keeping::is_partial`.
void plan_partial_sums(Planning& planning);
/// Sets the rest of `keeping`, and `keeps_rows_apart`.
void plan_storage(Planning& planning);
/// Sets each loop's form, the producer and the cluster. Once it knows whether there can be a
/// producer, it calls the next.
void plan_pipeline(Planning& planning);
/// Sets `operand_tiles`, the number of stages and `async_store`.
void plan_shared_memory(Planning& planning);

/// Whether TMA can move the tile of a load or a store, apart from its corner's alignment.
bool fits_tma(const Program& program, Id access);
/// Whether each thread of so large a group has the registers for one WGMMA of this product. ptxas
/// cannot spill those, and does not count the registers that a warp gains from another.
bool fits_wgmma(const Crew& crew, Shape product, int threads);
/// Whether `Fragments` of this crew can hold such a tile on a GPU.
bool fits_fragments(const Crew& crew, DType dtype, Shape shape);
/// Whether a product's operand is, apart from a transpose, a load that can go straight from its
/// view to shared memory.
bool is_direct_load(const Program& program, Id operand);
/// The tile under a transpose, or else the tile itself.
Id without_transpose(const Program& program, Id tile);
/// The shared memory through which a transpose, or the halves of `split_pairs`, change threads: the
/// elements from one row to the next, which is odd in words against bank conflicts.
int exchange_stride(DType dtype, int columns);

}  // namespace lanewise::tiles_internal
