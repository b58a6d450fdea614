#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include <lanewise/dsl/control.h>
#include <lanewise/tile/fragments.h>
#include <lanewise/tile/shared_tile.h>

// Brings tiles to shared memory some steps ahead of the crew that multiplies them. A kernel says
// what each step loads and what to do with it, and the pipeline decides who waits for what:
//
// - With `boxes`, one more subgroup starts tensor-map copies, and meets the crew at phase barriers.
// - Otherwise the crew loads the tiles itself, in the background where the target can. A CPU
// prefetches the next ones while it multiplies.

namespace [[gnu::visibility("default")]] lanewise {

namespace tile {
class Feed;
}

struct PipelineSpec {
  Crew crew;
  int stages =
      1;  ///< The copies of each tile. More than 1 helps only if copies can be asynchronous.
  /// It needs an `async_mma` crew, two stages or more, and sources that a `Box` can describe.
  bool boxes = false;
  int cluster = 1;  ///< Groups that go through the same steps together. Above 1, it needs `boxes`.

  /// The usual choice for the target, with as many stages of this size as are worth having.
  static PipelineSpec of(const Target& target, const Crew& crew, int stage_bytes,
                         int other_bytes = 0);

  bool operator==(const PipelineSpec&) const = default;
};

struct FetchOptions {
  /// Whether all groups of the cluster load this same tile. Each then fetches a part for all.
  bool is_common = false;
  /// If not 0, a multiple of 8. Where no more of the tile's extent than this is inside the view,
  /// the rest may be left unspecified, since filling it with zeros takes longer than loading it
  /// would.
  int edge_extent = 0;
  CacheHint cache = CacheHint::normal;
};

/// A tile with a copy in each stage of a pipeline.
class StagedTile {
 private:
  friend class Pipeline;
  friend class Stage;

  explicit StagedTile(SharedTile first) : first_(std::move(first)) {}

  SharedTile first_;
};

/// The copies of the tiles that belong to one step.
class Stage {
 public:
  SharedTile operator[](const StagedTile& tile) const;

  /// For the function that fetches a step. It may skip a tile that the step does not use.
  void load(const StagedTile& tile, const TileCorner& source, const FetchOptions& options = {},
            SourceLocation where = SourceLocation::here()) const;
  /// This one cannot be used with `boxes`.
  void load(const StagedTile& tile, const TileRows& source,
            SourceLocation where = SourceLocation::here()) const;

 private:
  friend class tile::Feed;

  Stage(tile::Feed& feed, const Val& slot) : feed_(feed), slot_(slot) {}

  tile::Feed& feed_;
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

  /// Call it once, outside any branch. The body finds the group's jobs and calls `job` for each. It
  /// is traced for each role, so it must do nothing else.
  void run(const Block& body, SourceLocation where = SourceLocation::here());
  /// `fetch` loads the tiles of one of the steps. The crew does the `work`, which must take every
  /// step, and may use no `barrier`.
  void job(const Operand& steps, const Step& fetch, const Block& work);

  // For the work.

  /// Takes all of the job's steps, and so stands alone in its work. The body adds one product to
  /// the sums, which is left to go on while the next step starts.
  void for_each_step(const Fragments& sums, const Step& body,
                     SourceLocation where = SourceLocation::here());
  /// Takes the next step. The body must finish its products.
  void step(const std::function<void(const Stage&)>& body,
            SourceLocation where = SourceLocation::here());
  /// In a step that is not the last, waits for the next one's tiles. Compilers move no wait for a
  /// product across this, so it keeps one behind the work that should hide it.
  void await_next_step(SourceLocation where = SourceLocation::here());

 private:
  std::unique_ptr<tile::Feed> feed_;
};

}  // namespace lanewise
