// Traces a planned kernel. The crew replays all of it. A producer warp, if there is one, replays
// only the control flow around the pipelined loops and the addresses of their loads.

#include "tiles/expand.h"

#include <algorithm>

#include <lanewise/dsl.h>
#include <lanewise/tile/product.h>

#include "ir/passes/passes.h"
#include "tiles/divergence.h"
#include "tiles/multiplier.h"
#include "tiles/run_once.h"

namespace lanewise::tiles_internal {
namespace {

using Form = PipelinedLoop::Form;

/// Holds the producer back after its first step, until the crew has started to load the operands
/// that it keeps for the whole loop, such as attention's queries. Otherwise those would queue
/// behind the loads of all the stages, and delay the first product.
class HeadStart {
 public:
  HeadStart(const Program& program, const Plan& plan) {
    if (!plan.pipeline.boxes) return;
    for (const Factor& factor : plan.factors) {
      if (factor.home == Factor::Home::loaded && program.parent(factor.site) == no_id &&
          factor.site < plan.loops.begin()->first && (site_ == no_id || factor.site > site_))
        site_ = factor.site;
    }
    if (site_ == no_id) return;
    const PhaseBarriers& started = started_.emplace("head_start", 1);
    when(thread_id() == 0, [&] { started.init(0, plan.threads); });
  }

  /// The crew calls it after each node.
  void pass(Id id) const {
    if (started_ && id == site_) started_->arrive(0);
  }
  /// The producer calls it before each step.
  void await(const Val& step) const {
    if (started_) when(step == 1, [&] { started_->wait(0, 0); });
  }

 private:
  Id site_ = no_id;
  std::optional<PhaseBarriers> started_;
};

/// The kernel's one pipeline, which all of its pipelined loops share.
struct Ring {
  Ring(const Program& program, const Plan& plan)
      : head_start(program, plan), pipeline(plan.pipeline) {
    for (const TileShape& shape : plan.stage_tiles)
      tiles.push_back(pipeline.tile("stage_tile", shape));
  }

  HeadStart head_start;  // The pipeline's first barrier publishes its mbarrier too.
  Pipeline pipeline;
  std::vector<StagedTile> tiles;
};

/// Replays just enough of a loop's body to start some of its loads for any step.
class Fetch final : public Replay {
 public:
  Fetch(const Replay& outer, const Ring& ring, const PipelinedLoop& loop, const Stage& stage)
      : Replay(outer), ring_(ring), loop_(loop), stage_(stage) {}

  void start(const Val& step, std::vector<int> factors) {
    factors_ = std::move(factors);
    define(loop_.range, step);
    run(program_[loop_.range].regions[0]);
  }

 private:
  void visit(Id id) override {
    if (!loop_.fetch[id]) return;
    Replay::visit(id);
    for (const int position : factors_) {
      const Factor& factor = plan_.factors[position];
      if (factor.source != id) continue;
      const AtLineOf line(program_[id]);
      const StagedTile& tile = ring_.tiles[factor.buffer];
      if (program_.is_gathered(id)) {
        stage_.load(tile, rows_of(*this, id));
      } else {
        stage_.load(tile, corner_in_view(*this, id),
                    {factor.is_common, LoadHints::of(program_[id]).edge_rows,
                     program_[id].attributes.cache});
      }
    }
  }

  const Ring& ring_;
  const PipelinedLoop& loop_;
  const Stage& stage_;
  std::vector<int> factors_;
};

/// Runs a pipelined loop as a job of the ring. A rotated loop takes one more step, since each stage
/// holds the last product's operand of the step before.
void run_job(const Replay& replay, Ring& ring, const PipelinedLoop& loop, const Block& work) {
  const Val steps = replay.scalar(replay.program()[loop.range].operands[1]);
  const bool is_rotated = loop.form == Form::rotated;
  const auto fetch = [&](const Val& step, const Stage& stage) {
    ring.head_start.await(step);
    std::vector<int> early = loop.factors;
    if (!is_rotated) return Fetch(replay, ring, loop, stage).start(step, early);
    const int late = replay.plan().products.at(loop.products.back()).right;
    std::erase(early, late);
    when(step < steps, [&] { Fetch(replay, ring, loop, stage).start(step, early); });
    when(step > 0, [&] { Fetch(replay, ring, loop, stage).start(step - 1, {late}); });
  };
  ring.pipeline.job(is_rotated ? select(steps > 0, steps + 1, 0) : steps, fetch, work);
}

class Producer final : public Replay {
 public:
  Producer(const Replay& common, Ring& ring) : Replay(common), ring_(ring) {}

 private:
  void visit(Id id) override {
    if (!plan_.producer[id]) return;
    const auto loop = plan_.loops.find(id);
    loop == plan_.loops.end() ? Replay::visit(id) : run_job(*this, ring_, loop->second, {});
  }

  Ring& ring_;
};

class Consumer final : public Replay {
 public:
  Consumer(const Replay& common, const Extras& extras, Ring* ring, CrewBarrier& barrier)
      : Replay(common),
        extras_(extras),
        ring_(ring),
        barrier_(barrier),
        workspace_(*this, barrier),
        multiplier_(*this, workspace_, barrier) {}

  void run_kernel(std::span<const Id> nodes) {
    run(nodes);
    workspace_.finish();
  }

 private:
  /// Runs a whole region, at whose end a `limit_rows` in it expires.
  void run(std::span<const Id> nodes) override {
    std::optional<Val>& limit = workspace_.distribution().row_limit;
    const std::optional<Val> outer = limit;
    Replay::run(nodes);
    multiplier_.finish_loads();
    limit.reset();
    if (outer) limit.emplace(*outer);
  }

  void visit(Id id) override {
    const ir::Node& node = program_[id];
    if (ir::is_control(node.op)) multiplier_.finish_loads();
    const AtLineOf line(node);
    if (node.op == Op::barrier) return barrier_.wait();
    if (plan_.runs_once[id] && plan_.threads > 1) return run_once(*this, barrier_, id);
    if (program_.kind(id) == Kind::with_fragments)
      return workspace_.with_fragments(id, extras_.bodies[node.attributes.axis]);
    if (const auto loop = plan_.loops.find(id); loop != plan_.loops.end())
      return run_job(*this, *ring_, loop->second, [&] { work(loop->second); });
    if (const auto product = plan_.products.find(id); product != plan_.products.end()) {
      multiply(product->second);
    } else {
      Replay::visit(id);
      if (program_.involves_tiles(id)) workspace_.visit(id);
    }
    multiplier_.prepare_as_factor(id);
    if (ring_ != nullptr) ring_->head_start.pass(id);
  }

  void multiply(const Product& product) {
    multiplier_.prepare(product);
    multiplier_.issue(product);
    if (is_streaming_) return;
    const Fragments& sums = multiplier_.accumulator(product);
    if (deferred_ == nullptr) return finish_products(sums);
    multiplier_.issue(*deferred_);
    finish_products(multiplier_.accumulator(*deferred_), 1);
  }

  void enter_stage(const PipelinedLoop& loop, const Stage& stage) {
    for (const int factor : loop.factors)
      multiplier_.place(factor, stage[ring_->tiles[plan_.factors[factor].buffer]]);
  }

  void work(const PipelinedLoop& loop) {
    const ir::Region& body = program_[loop.range].regions[0];
    const Val steps = scalar(program_[loop.range].operands[1]);
    if (loop.form == Form::rotated) {
      when(steps > 0, [&] { work_rotated(loop, steps); });
    } else if (loop.form == Form::streaming) {
      is_streaming_ = true;
      const Fragments& sums = multiplier_.accumulator(plan_.products.at(loop.products.back()));
      ring_->pipeline.for_each_step(sums, [&](const Val& step, const Stage& stage) {
        define(loop.range, step);
        enter_stage(loop, stage);
        run(body);
      });
      is_streaming_ = false;
    } else {
      for (const Val step : range(steps).unrolled(1)) {
        define(loop.range, step);
        ring_->pipeline.step([&](const Stage& stage) {
          enter_stage(loop, stage);
          run(body);
        });
      }
    }
  }

  /// The first step is peeled off, since it has no product from an earlier step to issue.
  void work_rotated(const PipelinedLoop& loop, const Val& steps) {
    const std::span<const Id> body = program_[loop.range].regions[0];
    const Product& last = plan_.products.at(loop.products.back());
    const auto split = std::ranges::find(body, last.result);
    const auto take_step = [&](const Val& step, bool is_first) {
      const auto end_of_stage =
          is_first ? std::ranges::find(body, loop.products.front()) + 1 : split;
      define(loop.range, step);
      ring_->pipeline.step([&](const Stage& stage) {
        enter_stage(loop, stage);
        deferred_ = is_first ? nullptr : &last;
        Replay::run({body.begin(), end_of_stage});
        deferred_ = nullptr;
        if (is_first) return;
        ring_->pipeline.await_next_step();
        finish_products(multiplier_.accumulator(last));
      });
      Replay::run({end_of_stage, split});
      multiplier_.prepare(last);
      run({split + 1, body.end()});
    };
    take_step(Val(0), true);
    for (const Val step : range(1, steps).unrolled(1)) take_step(step, false);
    ring_->pipeline.step([&](const Stage& stage) {
      enter_stage(loop, stage);
      multiplier_.issue(last);
      finish_products(multiplier_.accumulator(last));
    });
  }

  const Extras& extras_;
  Ring* ring_;
  CrewBarrier& barrier_;
  Workspace workspace_;
  Multiplier multiplier_;
  bool is_streaming_ = false;
  const Product* deferred_ = nullptr;  // It is issued right after the next product.
};

}  // namespace

ir::Function expand_tiles(const ir::Function& traced, const Extras& extras, const Target& target) {
  // Nothing shows which values the body of a `with_fragments` will need.
  const Program program(extras.bodies.empty() ? ir::remove_dead_code(traced) : traced);
  const Divergence divergence(program);
  divergence.check_tile_ops();
  Planning planning{program, extras.overrides, target, {}};
  planning.plan.keeping.resize(program.function().size());
  for (Id id = 0; id < program.function().size(); ++id)
    planning.plan.runs_once.push_back(divergence.runs_once(id));
  for (const auto stage :
       {plan_threads, plan_products, plan_ordering, plan_partial_sums, plan_storage, plan_pipeline})
    stage(planning);
  const Plan& plan = planning.plan;

  ir::Signature signature = traced.signature;
  if (signature.flops.empty()) signature.flops = extras.flops.terms();
  signature.threads.reset();
  signature.max_threads = target.max_threads;
  dsl::Trace trace(std::move(signature), traced.origins, target);
  CrewBarrier barrier(plan);
  std::optional<Ring> ring;
  if (plan.loops.empty()) {
    trace.kernel().threads(plan.threads);
  } else {
    const AtLineOf line(program[plan.loops.begin()->first]);
    ring.emplace(program, plan);
  }
  const std::span<const Id> body = program.function().body;
  const size_t common_nodes = plan.pipeline.boxes ? plan.common_nodes : 0;
  Replay common(program, plan);
  common.run(body.first(common_nodes));
  const auto play_role = [&] {
    if (ring && ring->pipeline.is_producer())
      return Producer(common, *ring).run(body.subspan(common_nodes));
    Consumer(common, extras, ring ? &*ring : nullptr, barrier)
        .run_kernel(body.subspan(common_nodes));
  };
  ring ? ring->pipeline.run(play_role) : play_role();
  return trace.finish();
}

}  // namespace lanewise::tiles_internal
