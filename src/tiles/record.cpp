#include "tiles/record.h"

#include <memory>

#include "base/fail.h"

namespace lanewise::tiles_internal {
namespace {

class Recording final : public dsl::Expansion {
 public:
  ir::Function expand(const ir::Function& traced, const Target& target) const override {
    return expand_tiles(traced, extras, target);
  }

  Extras extras;
};

Id record(dsl::Trace& trace, Kind kind, ir::Node node) {
  extras_of(trace);
  node.attributes.bits = static_cast<uint64_t>(kind);
  return trace.builder().add(std::move(node));
}

}  // namespace

Extras& extras_of(dsl::Trace& trace) {
  if (!trace.expansion()) trace.expansion() = std::make_unique<Recording>();
  return static_cast<Recording&>(*trace.expansion()).extras;
}

bool has_corner(const ir::Node& node) {
  const Kind kind = kind_of(node);
  return kind == Kind::load || kind == Kind::store || kind == Kind::atomic_add;
}

std::span<const Id> corner_of(const ir::Node& access) {
  return std::span(access.operands)
      .first(access.operands.size() - (access.op == Op::tile_value ? 0 : 2));
}

LoadHints LoadHints::of(const ir::Node& load) {
  return {static_cast<tiles::Place>(load.attributes.picks[0]), load.attributes.picks[1]};
}

Val record_value(dsl::Trace& trace, Kind kind, DType dtype, Shape shape, std::vector<Id> operands,
                 ir::Attributes attributes) {
  return trace.wrap(record(
      trace, kind,
      {Op::tile_value, {dtype, 1}, std::move(operands), std::move(attributes), {}, -1, shape}));
}

void record_statement(dsl::Trace& trace, Kind kind, Shape shape, std::vector<Id> operands,
                      ir::Attributes attributes) {
  record(trace, kind,
         {Op::tile_statement, {}, std::move(operands), std::move(attributes), {}, -1, shape});
}

Shape checked(const dsl::Trace& trace, tiles::Shape shape) {
  constexpr int64_t most = 1 << 20;  // Beyond any target, and short of overflow.
  if (shape.rows < 1 || shape.columns < 1 || int64_t{shape.rows} * shape.columns > most) {
    trace.reject(fmt::format("a tile has 1 to {} elements, so it cannot be {} x {}", most,
                             shape.rows, shape.columns));
  }
  return {shape.rows, shape.columns};
}

Id resolve_tile(dsl::Trace& trace, const Operand& operand) {
  const Id id = trace.resolve(operand);
  if (const ir::Type type = trace.builder().type_of(id); type.width != 1) {
    trace.reject(fmt::format("a tile or a scalar is needed, but this is a thread's vector of {}",
                             ir::to_string(type)));
  }
  return id;
}

}  // namespace lanewise::tiles_internal

namespace lanewise {

void tiles::with_fragments(const Operand& tile, std::function<void(const Fragments&)> body) {
  dsl::Trace& trace = dsl::Trace::at(tile);
  const ir::Id id = tiles_internal::resolve_tile(trace, tile);
  auto& bodies = tiles_internal::extras_of(trace).bodies;
  tiles_internal::record_statement(trace, tiles_internal::Kind::with_fragments,
                                   trace.builder()[id].shape, {id},
                                   {.axis = static_cast<int>(bodies.size())});
  bodies.push_back(std::move(body));
}

void tiles::configure(const Options& options, SourceLocation where) {
  dsl::Trace& trace = dsl::Trace::at(where);
  tiles_internal::Overrides& overrides = tiles_internal::extras_of(trace).overrides;
  if (overrides.origin >= 0) trace.reject("configure() has been called already");
  const auto check = [&](const char* name, int value, int most) {
    if (value < 1 || value > most)
      trace.reject(fmt::format("`{}` must be from 1 to {}, but is {}", name, most, value));
  };
  check("subgroups", options.subgroups.value_or(1), 32);
  check("stages", options.stages.value_or(1), 16);
  check("cluster", options.cluster, 8);
  overrides = {options, trace.builder().origin()};
}

}  // namespace lanewise
