#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include <lanewise/dsl/control.h>
#include <lanewise/tile/fragments.h>
#include <lanewise/tile/shared_tile.h>

// A multistage software pipeline, which loads tiles into a ring of shared-memory buffers a few
// steps ahead of the MMAs that use them. The kernel says what each step loads and computes, and the
// pipeline does the synchronization. It has two forms:
//
// - With `boxes` it is warp-specialized: a producer warp issues TMA loads, and synchronizes with
//   the crew (the consumer warps) through mbarriers.
// - Otherwise the crew loads the tiles itself, with cp.async where the target has it. A CPU
//   prefetches the next tiles while it multiplies.

namespace [[gnu::visibility("default")]] lanewise {

namespace tile_internal {
class Feed;
}

struct PipelineSpec {
  Crew crew;
  int stages = 1;  ///< Buffers per tile. More than 1 helps only with asynchronous copies.
  /// Whether to load by TMA. It needs an `async_mma` crew, at least two stages, and sources that
  /// meet the requirements of `Box`.
  bool boxes = false;
  /// Groups per thread block cluster, which take the same steps together. Above 1, it needs
  /// `boxes`.
  int cluster = 1;

  /// The default for the target: as many stages of `stage_bytes` as are useful and fit in shared
  /// memory beside `other_bytes`.
  static PipelineSpec of(const Target& target, const Crew& crew, int stage_bytes,
                         int other_bytes = 0);

  bool operator==(const PipelineSpec&) const = default;
};

struct FetchOptions {
  /// Whether all groups of the cluster load this same tile. Each then loads one slice of it, and
  /// TMA multicasts that to the others.
  bool is_common = false;
  /// If not 0, a multiple of 8. When at most this much of the tile's `extent` is inside the view,
  /// only that much may be loaded, and the rest is unspecified. TMA takes longer to zero-fill rows
  /// than to load them.
  int edge_extent = 0;
  CacheHint cache = CacheHint::normal;
};

/// A handle to a tile that has one buffer in each stage of a pipeline.
class StagedTile {
 private:
  friend class Pipeline;
  friend class Stage;

  explicit StagedTile(SharedTile first) : first_(std::move(first)) {}

  SharedTile first_;
};

/// One stage of the ring: the buffers that hold the tiles of one step.
class Stage {
 public:
  SharedTile operator[](const StagedTile& tile) const;

  /// Starts loading a tile. Only a job's `fetch` may call it, and it may skip a tile that the step
  /// does not use.
  void load(const StagedTile& tile, const TileCorner& source, const FetchOptions& options = {},
            SourceLocation where = SourceLocation::here()) const;
  /// Loads gathered rows. TMA cannot gather, so this cannot be used with `boxes`.
  void load(const StagedTile& tile, const TileRows& source,
            SourceLocation where = SourceLocation::here()) const;

 private:
  friend class tile_internal::Feed;

  Stage(tile_internal::Feed& feed, const Val& slot) : feed_(feed), slot_(slot) {}

  tile_internal::Feed& feed_;
  Val slot_;
};

class Pipeline {
 public:
  using Step = std::function<void(const Val& step, const Stage& stage)>;

  /// Fixes the kernel's group size and cluster size.
  explicit Pipeline(const PipelineSpec& spec, SourceLocation where = SourceLocation::here());
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  StagedTile tile(std::string_view name, const TileShape& shape,
                  SourceLocation where = SourceLocation::here()) const;

  /// Call it once, outside any branch. The body is the tile scheduler: it finds the group's jobs,
  /// such as output tiles, and calls `job` for each. It is traced for both the producer and the
  /// consumers, so it must do nothing else.
  void run(const Block& body, SourceLocation where = SourceLocation::here());
  /// In the body of `run`: whether it is being traced for the producer warp.
  bool is_producer() const;
  /// One main loop of `steps` steps. `fetch` loads the tiles of a given step. The crew runs `work`,
  /// which must consume every step and must not call `barrier`.
  void job(const Operand& steps, const Step& fetch, const Block& work);

  // The rest are called from a job's `work`.

  /// The GEMM main loop. It consumes all of the job's steps, so it cannot be mixed with `step`. The
  /// body issues one product into the accumulator `sums`, which may still be in flight when the
  /// next step starts.
  void for_each_step(const Fragments& sums, const Step& body,
                     SourceLocation where = SourceLocation::here());
  /// Consumes the next step. The body must call `finish_products`, since the stage is then reused.
  void step(const std::function<void(const Stage&)>& body,
            SourceLocation where = SourceLocation::here());
  /// Waits for the next step's tiles, so it must not be called in the last step. It is also a
  /// scheduling fence: compilers do not hoist a WGMMA wait above it, so that wait stays behind the
  /// work that is meant to overlap the product.
  void await_next_step(SourceLocation where = SourceLocation::here());

 private:
  std::unique_ptr<tile_internal::Feed> feed_;
};

}  // namespace lanewise
