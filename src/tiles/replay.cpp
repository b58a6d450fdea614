#include "tiles/replay.h"

#include <utility>

#include <lanewise/dsl.h>

#include "ir/requirement.h"

namespace lanewise::tiles_internal {
namespace {

/// A producer warp fills a multiprocessor, and loads the next tile during this one's epilogue. Any
/// other kernel does best with a group for each tile, which the hardware schedules.
ir::AutomaticGrid automatic_grid(dsl::Trace& trace, const Program& program, const Plan& plan,
                                 const Val& groups) {
  ir::AutomaticGrid grid{ir::extract_count(trace.builder().function(), trace.unwrap(groups)),
                         plan.pipeline.boxes ? 1 : 0};
  for (const ir::Node& node : program.function().nodes) {
    if (node.op == Op::group_id && node.attributes.axis > 0)
      grid.reads_axis.at(node.attributes.axis - 1) = true;
  }
  return grid;
}

}  // namespace

Replay::Replay(const Program& program, const Plan& plan)
    : program_(program),
      plan_(plan),
      trace_(dsl::Trace::at(SourceLocation{})),
      new_ids_(program.function().size(), no_id) {}

Val Replay::scalar(Id id) const {
  const ir::Node& node = program_[id];
  switch (node.op) {
    case Op::thread_id: return thread_id({});
    case Op::lane_id: return lane_id({});
    case Op::subgroup_id: return subgroup_id({});
    case Op::group_size: return Val(plan_.threads, {});
    default: break;
  }
  const bool is_leaf = ir::info(node.op).effect == ir::Effect::leaf;
  return trace_.wrap(is_leaf ? trace_.builder().add(node) : new_ids_[id]);
}

Id Replay::copy(Id id) {
  const ir::Node& old = program_[id];
  ir::Node node{old.op, old.type, {}, old.attributes};
  for (const Id operand : old.operands) node.operands.push_back(trace_.unwrap(scalar(operand)));
  ir::Builder& builder = trace_.builder();
  return new_ids_[id] =
             ir::has_regions(old.op) ? builder.open(std::move(node)) : builder.add(std::move(node));
}

void Replay::run(std::span<const Id> nodes) {
  for (const Id id : nodes) visit(id);
}

void Replay::visit(Id id) {
  const ir::Node& old = program_[id];
  ir::Builder& builder = trace_.builder();
  builder.set_origin(old.origin);
  switch (program_.kind(id)) {
    case Kind::cluster_rank: return define(id, cluster_rank({}));
    case Kind::cluster_size: return define(id, Val(plan_.pipeline.cluster, {}));
    case Kind::grid:
      if (!builder.signature().grid)
        builder.signature().grid = automatic_grid(trace_, program_, plan_, scalar(old.operands[0]));
      return;
    default: break;
  }
  if (program_.involves_tiles(id)) return;
  copy(id);
  if (!ir::has_regions(old.op)) return;
  run(old.regions[0]);
  builder.close();
  if (old.regions[1].empty()) return;
  builder.open_otherwise(new_ids_[id]);
  run(old.regions[1]);
  builder.close();
}

AtLineOf::AtLineOf(const ir::Node& node)
    : trace_(dsl::Trace::at(SourceLocation{})),
      outer_origin_(trace_.builder().origin()),
      kept_origin_(std::exchange(trace_.keeps_origin, true)) {
  trace_.builder().set_origin(node.origin);
}

AtLineOf::~AtLineOf() {
  trace_.keeps_origin = kept_origin_;
  trace_.builder().set_origin(outer_origin_);
}

}  // namespace lanewise::tiles_internal
