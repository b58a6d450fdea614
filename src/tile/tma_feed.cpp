// The warp-specialized pipeline. One producer thread, placed after the crew, issues TMA loads into
// a ring of slots. It runs ahead, even into the next job, for as long as a slot is empty. Each slot
// has two mbarriers: `full_` completes when its bytes have arrived, and `empty_` when the consumer
// warps of every group in the cluster have released it.

#include <lanewise/dsl.h>
#include <lanewise/tile/product.h>

#include "base/fail.h"
#include "tile/feed.h"
#include "tile/tile_layout.h"

namespace lanewise::tile_internal {
namespace {

/// The threads that issue a WGMMA together.
constexpr int warpgroup_size = 4 * subgroup_size;

class TmaFeed final : public Feed {
 public:
  explicit TmaFeed(const PipelineSpec& pipeline)
      : Feed(pipeline),
        warpgroups_(spec.crew.threads() / warpgroup_size),
        full_("full", spec.stages),
        empty_("empty", spec.stages) {
    Kernel& k = Kernel::current();
    k.threads(spec.crew.threads() + producer_threads());
    k.cluster(spec.cluster);
    when(thread_id() < spec.stages, [&] {
      full_.init(thread_id(), 1);
      empty_.init(thread_id(), spec.crew.subgroups() * spec.cluster);
    });
    proxy_fence();
    cluster_barrier();
  }

  void run(const Block& body) override {
    const auto trace_role = [&](bool is_producer) {
      Role role{is_producer, Val(0), Val(is_producer ? 1 : 0)};
      role_ = &role;
      body();
      role_ = nullptr;
    };
    // A single consumer warpgroup already has the most registers that a thread can use. With more,
    // the producer gives up registers to them (setmaxnreg).
    const int producer_registers = warpgroups_ < 4 ? 40 : 32;
    const int at_start = 512 / (warpgroups_ + 1) / 8 * 8;
    const int consumer_registers =
        (at_start * (warpgroups_ + 1) - producer_registers) / warpgroups_ / 8 * 8;
    const bool has_budgets = warpgroups_ > 1;
    const auto fetch = [&] { when(thread_id() == spec.crew.threads(), [&] { trace_role(true); }); };
    split_roles(
        {{spec.crew.threads(), has_budgets ? consumer_registers : 0, [&] { trace_role(false); }},
         {producer_threads(), has_budgets ? producer_registers : 0, fetch}});
    if (spec.cluster > 1) cluster_barrier();  // Other groups may still arrive on our mbarriers.
  }

  bool is_producer() const override { return role_ != nullptr && role_->is_producer; }

  void job(const Val& steps, const Pipeline::Step& fetch, const Block& work) override {
    steps_.emplace(steps);
    if (!role_->is_producer) return work();
    for (const Val step : range(steps).unrolled(1)) {
      const Val slot = acquire_slot(empty_);
      PendingLoads pending{slot, Val(0)};
      pending_ = &pending;
      fetch(step, stage(slot));
      pending_ = nullptr;
      full_.arrive(slot, pending.bytes);
    }
  }

  void load(const SharedTile& tile, const TileCorner& source,
            const FetchOptions& options) override {
    if (pending_ == nullptr) reject("only the function that fetches a step can load tiles");
    matrix_at(source);
    const int rows = tile.shape().source_rows();
    const int row_bytes = SharedTile::bytes(spec.crew, tile.shape()) / rows;
    const int parts = options.is_common ? spec.cluster : 1;
    if (rows % (parts * block_size) != 0) {
      reject(fmt::format("{} groups cannot each fetch whole eights of {} rows", parts, rows));
    }
    const BoxOptions how{.multicast = parts > 1, .cache = options.cache};
    const auto load_first = [&](int count) {
      load_rows(tile, source, parts > 1 ? cluster_rank() * (count / parts) : Val(0), count / parts,
                how);
      pending_->bytes += count * row_bytes;
    };
    const int edge = options.edge_extent;
    if (edge < 1 || edge >= rows || parts > 1 || tile.shape().transposed) return load_first(rows);
    const Val left = cast(source.view.extent(-2), i32) - cast(source.position.end()[-2], i32);
    when(left > edge, [&] { load_first(rows); }).otherwise([&] { load_first(edge); });
  }

  void load(const SharedTile& /*tile*/, const TileRows& /*source*/) override {
    reject("a pipeline of boxes loads from a TileCorner");
  }

  void for_each_step(const Fragments& sums, const Pipeline::Step& body) override {
    for (const Val step : range(*steps_).unrolled(1)) {
      const Val slot = acquire_slot(full_);
      body(step, stage(slot));
      finish_products(sums, 1);
      release(slot_before(slot), step > 0);
    }
    finish_products(sums);
    release(slot_before(role_->slot), *steps_ > 0);
  }

  void step(const std::function<void(const Stage&)>& body) override {
    const Val slot = acquire_slot(full_);
    body(stage(slot));
    release(slot, Val(true));
  }

  void await_next_step() override { full_.wait(role_->slot, role_->parity); }

 private:
  /// A role's position in the ring. The producer starts at parity 1, which passes at once on a new
  /// mbarrier, so all slots start empty.
  struct Role {
    bool is_producer;
    Var slot;
    Var parity;
  };
  struct PendingLoads {
    Val slot;
    Var bytes;
  };

  int producer_threads() const { return warpgroups_ > 1 ? warpgroup_size : subgroup_size; }

  void load_rows(const SharedTile& tile, const TileCorner& source, const Val& first, int count,
                 const BoxOptions& options) const {
    const Panels panels = Panels::of(tile.shape());
    for (int column = 0; column < tile.shape().source_columns(); column += panels.columns()) {
      std::vector<Val> corner(source.position.begin(), source.position.end() - 2);
      corner.push_back(cast(source.position.end()[-2], i32) + first);
      corner.push_back(cast(source.position.back(), i32) + column);
      load_box(tile.array(), tile.start() + column * panels.rows + first * panels.columns(),
               {source.view, corner, count, panels.row_bytes}, full_, pending_->slot, options);
    }
  }

  Val acquire_slot(const PhaseBarriers& ready) {
    const Val slot = role_->slot;
    ready.wait(slot, role_->parity);
    role_->parity ^= cast(slot == spec.stages - 1, i32);
    role_->slot = slot_after(slot);
    return slot;
  }

  void release(const Val& slot, const Val& is_held) {
    when(is_held & (lane_id() < spec.cluster), [&] {
      if (spec.cluster > 1) return empty_.arrive_in(lane_id(), slot);
      empty_.arrive(slot);
    });
  }

  int warpgroups_;
  PhaseBarriers full_;
  PhaseBarriers empty_;
  Role* role_ = nullptr;
  PendingLoads* pending_ = nullptr;
  std::optional<Val> steps_;
};

}  // namespace

std::unique_ptr<Feed> make_tma_feed(const PipelineSpec& spec) {
  return std::make_unique<TmaFeed>(spec);
}

}  // namespace lanewise::tile_internal
