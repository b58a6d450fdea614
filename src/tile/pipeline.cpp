#include <algorithm>

#include <lanewise/dsl.h>

#include "base/fail.h"
#include "tile/feed.h"
#include "tile/tile_layout.h"

namespace lanewise {
namespace {

std::unique_ptr<tile_internal::Feed> make_feed(const PipelineSpec& spec, SourceLocation where) {
  const CalledFrom called(where);
  if (spec.stages < (spec.boxes ? 2 : 1))
    tile_internal::reject(fmt::format("this pipeline cannot have {} stages", spec.stages));
  if (spec.boxes && !spec.crew.is_async())
    tile_internal::reject("a pipeline of boxes needs an async_mma crew");
  if (spec.cluster != 1 && !spec.boxes)
    tile_internal::reject("a pipeline for a cluster needs boxes");
  return Kernel::current().variant("boxes", spec.boxes)
             ? tile_internal::make_tma_feed(spec)
             : tile_internal::make_cooperative_feed(spec);
}

void expect_work(const tile_internal::Feed& feed) {
  if (!feed.is_working) tile_internal::reject("only the work of a pipeline's job can take steps");
}

void take(tile_internal::Feed& feed, tile_internal::Feed::Taken steps) {
  using enum tile_internal::Feed::Taken;
  expect_work(feed);
  if (feed.taken == all || (feed.taken == some && steps == all))
    tile_internal::reject(
        "for_each_step() takes all of a job's steps, so its work can take no others");
  feed.taken = steps;
}

}  // namespace

PipelineSpec PipelineSpec::of(const Target& target, const Crew& crew, int stage_bytes,
                              int other_bytes) {
  if (stage_bytes < 1) refuse("PipelineSpec::of: a stage cannot have {} bytes", stage_bytes);
  if (!target.has_async_copy || crew.is_wide()) return {crew};
  constexpr int barrier_bytes = 1024;
  const int most = crew.is_async() ? 16 : 3;
  const int stages =
      std::clamp((target.max_shared_bytes - other_bytes - barrier_bytes) / stage_bytes, 1, most);
  return {crew, stages, crew.is_async() && stages > 1};
}

Val tile_internal::Feed::slot_after(const Val& slot) const {
  return select(slot == spec.stages - 1, 0, slot + 1);
}
Val tile_internal::Feed::slot_before(const Val& slot) const {
  return select(slot == 0, spec.stages - 1, slot - 1);
}

SharedTile Stage::operator[](const StagedTile& tile) const {
  return tile.first_.copy(slot_, feed_.look_ahead(tile.first_));
}

void Stage::load(const StagedTile& tile, const TileCorner& source, const FetchOptions& options,
                 SourceLocation where) const {
  const CalledFrom called(where);
  feed_.load(tile.first_.copy(slot_), source, options);
}

void Stage::load(const StagedTile& tile, const TileRows& source, SourceLocation where) const {
  const CalledFrom called(where);
  feed_.load(tile.first_.copy(slot_), source);
}

Pipeline::Pipeline(const PipelineSpec& spec, SourceLocation where)
    : feed_(make_feed(spec, where)) {}
Pipeline::~Pipeline() = default;

StagedTile Pipeline::tile(std::string_view name, const TileShape& shape,
                          SourceLocation where) const {
  return StagedTile({name, feed_->spec.crew, shape, feed_->spec.stages, where});
}

void Pipeline::run(const Block& body, SourceLocation where) {
  const CalledFrom called(where);
  if (std::exchange(feed_->is_running, true)) tile_internal::reject("a pipeline runs once");
  feed_->run(body);
}

bool Pipeline::is_producer() const { return feed_->is_producer(); }

void Pipeline::job(const Operand& steps, const Step& fetch, const Block& work) {
  const CalledFrom called(steps.where());
  if (!feed_->is_running || feed_->is_working)
    tile_internal::reject("job() belongs in the body of run()");
  feed_->job(cast(steps, i32), fetch, [&] {
    feed_->is_working = true;
    feed_->taken = tile_internal::Feed::Taken::none;
    work();
    feed_->is_working = false;
  });
}

void Pipeline::for_each_step(const Fragments& sums, const Step& body, SourceLocation where) {
  const CalledFrom called(where);
  take(*feed_, tile_internal::Feed::Taken::all);
  feed_->for_each_step(sums, body);
}

void Pipeline::step(const std::function<void(const Stage&)>& body, SourceLocation where) {
  const CalledFrom called(where);
  take(*feed_, tile_internal::Feed::Taken::some);
  feed_->step(body);
}

void Pipeline::await_next_step(SourceLocation where) {
  const CalledFrom called(where);
  expect_work(*feed_);
  feed_->await_next_step();
}

}  // namespace lanewise
