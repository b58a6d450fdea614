#pragma once

#include <memory>

#include <lanewise/tile/pipeline.h>

namespace lanewise::tile_internal {

/// The implementation behind a `Pipeline`, which forwards its calls here: either TMA with warp
/// specialization, or loads by the crew itself.
class [[gnu::visibility("hidden")]] Feed {
 public:
  explicit Feed(const PipelineSpec& pipeline) : spec(pipeline) {}
  virtual ~Feed() = default;

  virtual void run(const Block& body) = 0;
  virtual bool is_producer() const { return false; }
  virtual void job(const Val& steps, const Pipeline::Step& fetch, const Block& work) = 0;
  virtual void load(const SharedTile& tile, const TileCorner& source,
                    const FetchOptions& options) = 0;
  virtual void load(const SharedTile& tile, const TileRows& source) = 0;
  virtual SharedTile::LookAhead look_ahead(const SharedTile& /*tile*/) { return {}; }
  virtual void for_each_step(const Fragments& sums, const Pipeline::Step& body) = 0;
  virtual void step(const std::function<void(const Stage&)>& body) = 0;
  virtual void await_next_step() {}

  const PipelineSpec spec;
  bool is_running = false;
  bool is_working = false;
  /// How many of the job's steps were consumed.
  enum class Taken : uint8_t { none, some, all } taken = Taken::none;

 protected:
  Stage stage(const Val& slot) { return {*this, slot}; }
  Val slot_after(const Val& slot) const;
  Val slot_before(const Val& slot) const;
};

std::unique_ptr<Feed> make_cooperative_feed(const PipelineSpec& spec);
std::unique_ptr<Feed> make_tma_feed(const PipelineSpec& spec);

}  // namespace lanewise::tile_internal
