#include "tiles/evaluator.h"

#include <algorithm>

#include <lanewise/dsl.h>

#include "tiles/index_facts.h"

namespace lanewise::tiles_internal {
namespace {

dsl::Trace& current_trace() { return dsl::Trace::at(SourceLocation{}); }

bool may_start_before(const Program& program, Id access) {
  return !IndexFacts::of(program, corner_of(program[access]).back()).is_non_negative;
}

}  // namespace

Val Evaluator::operator()(Id id) {
  const ir::Node& node = program_[id];
  if (!node.shape.is_tile()) return replay_.scalar(id);
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  const bool is_stored = storages_ != nullptr && storages_->contains(id);
  return known_
      .emplace(id, is_stored ? storages_->at(id)->get(patch_.within(node.shape)) : compute(id))
      .first->second;
}

Val Evaluator::operand_of(Id user, Id operand) {
  const std::vector<Keeping>& keeping = replay_.plan().keeping;
  if (!keeping[user].is_paired || !keeping[operand].is_paired) return (*this)(operand);
  if (const auto found = known_.find(operand); found != known_.end()) return found->second;
  return known_.emplace(operand, compute(operand)).first->second;
}

Val Evaluator::compute(Id id) {
  const ir::Node& node = program_[id];
  const AtLineOf line(node);
  switch (program_.kind(id)) {
    case Kind::broadcast: return (*this)(node.operands[0]);
    case Kind::index: return index(node);
    case Kind::load:
      return read_patch(line_of(id), patch_.within(node.shape), node.attributes.cache);
    case Kind::half: {
      std::vector<int> picks;
      for (int i = node.attributes.axis; i < patch_.width(); i += 2) picks.push_back(i);
      return swizzle(patch_.widened((*this)(node.operands[0])), picks);
    }
    default: break;
  }
  switch (node.op) {
    case Op::read: return (*this)(node.operands[0]);
    case Op::load: return access_elements(id);
    case Op::sin: return sin(operand_of(id, node.operands[0]));
    case Op::cos: return cos(operand_of(id, node.operands[0]));
    default: return apply(id);
  }
}

Val Evaluator::index(const ir::Node& node) const {
  if (node.shape.rows > 1) return cast(patch_.row, node.type.dtype);
  const bool is_cpu = replay_.plan().is_wide();
  const Val skipped = is_cpu ? patch_.column : Val(patch_.first_run * patch_.gap);
  switch (static_cast<IndexPart>(node.attributes.axis)) {
    case IndexPart::thread_base: return is_cpu ? Val(0) : patch_.column - skipped;
    case IndexPart::constant_offsets: return patch_.distances(skipped);
    default: return cast(patch_.distances(patch_.column), node.type.dtype);
  }
}

Val Evaluator::apply(Id id) {
  const ir::Node& node = program_[id];
  dsl::Trace& trace = current_trace();
  ir::Node copy{node.op, node.type, {}, node.attributes};
  for (const Id operand : node.operands) {
    const Val value = operand_of(id, operand);
    copy.operands.push_back(trace.unwrap(value));
    copy.type.width = std::max(copy.type.width, value.width());
  }
  for (Id& operand : copy.operands) operand = trace.broadcast(operand, copy.type.width);
  return trace.wrap(trace.builder().add(std::move(copy)));
}

Val Evaluator::access_elements(Id access) {
  const ir::Node& node = program_[access];
  const Patch own = patch_.within(node.shape);
  const ir::Node& index = program_[node.operands[0]];
  // The check device's `locate` is one for each element, so it cannot be evaluated as a vector.
  const bool is_located = index.op == Op::locate && index.shape.is_tile();
  std::vector<Val> parts;
  for (const Id part : is_located ? index.operands : std::vector{node.operands[0]})
    parts.push_back((*this)(part));
  const Val mask =
      (*this)(node.operands[1]) & own.is_real() & (node.op == Op::store ? own.is_owner : Val(true));
  const Val values = (*this)(node.operands[2]);

  dsl::Trace& trace = current_trace();
  ir::Builder& b = trace.builder();
  const auto move = [&](Id position, const Val& guard, const Val& moved) {
    const ir::Type type = node.op == Op::load ? ir::Type{moved.dtype(), moved.width()} : ir::Type{};
    const Id result = b.add(
        {node.op, type, {position, trace.unwrap(guard), trace.unwrap(moved)}, node.attributes});
    return node.op == Op::load ? trace.wrap(result) : moved;
  };
  const auto by_elements = [&] {
    std::vector<Val> results;
    for (int i = 0; i < own.width(); ++i) {
      const auto element = [&](const Val& vector) { return vector.element(i % vector.width()); };
      std::vector<Id> place;
      for (const Val& part : parts) place.push_back(trace.unwrap(element(part)));
      results.push_back(
          move(is_located ? b.apply(Op::locate, place) : place[0], element(mask), element(values)));
    }
    return pack(results);
  };
  if (!replay_.plan().is_wide() || is_located || parts[0].width() == 1) return by_elements();

  // A CPU's gather is slow, so it tests whether the indices are consecutive, as they often are.
  Var result = own.widened(values);
  const auto if_consecutive = [&](int direction, const Block& otherwise) {
    std::vector<int> order(own.width());
    for (int i = 0; i < own.width(); ++i) order[i] = direction > 0 ? i : own.width() - 1 - i;
    const auto ordered = [&](const Val& vector) { return swizzle(own.widened(vector), order); };
    const Val lowest = ordered(parts[0]).element(0);
    when(reduce(ordered(parts[0]) == lowest + iota(lowest.dtype(), own.width()), Combine::bit_and),
         [&] { result = ordered(move(trace.unwrap(lowest), ordered(mask), ordered(values))); })
        .otherwise(otherwise);
  };
  if_consecutive(1, [&] { if_consecutive(-1, [&] { result = by_elements(); }); });
  return result;
}

Line Evaluator::line_of(Id access) {
  const ir::Node& node = program_[access];
  const std::span<const Id> corner = corner_of(node);
  const Patch own = patch_.within(node.shape);
  const bool is_matrix = node.attributes.axis == 2;
  std::optional<SourceRow> row(
      SourceRow{current_trace().view_of(node.attributes.symbol), Val(true)});
  for (size_t axis = 0; axis + 1 < corner.size(); ++axis) {
    const bool is_gathered = program_[corner[axis]].shape.is_tile();
    const bool runs_down = is_matrix && axis + 2 == corner.size() && !is_gathered;
    const Val given = (*this)(corner[axis]);
    const Val index = runs_down ? given + cast(own.row, given.dtype()) : given;
    // As unsigned numbers, negative indices are beyond the end too.
    const DType word = unsigned_of_size(size_of(index.dtype()));
    const Val exists = is_gathered || runs_down
                           ? row->exists & (cast(index, word) < cast(row->view.extent(0), word))
                           : row->exists;
    row.emplace(SourceRow{row->view[index], exists});
  }
  const Val column = (*this)(corner.back());
  const int run_bytes = own.run * size_of(row->view.dtype());
  return {*row,
          is_matrix || program_[corner.back()].shape.is_tile()
              ? column
              : column + cast(own.row, column.dtype()),
          node.shape.columns, may_start_before(program_, access),
          starts_aligned(program_, access, run_bytes & -run_bytes)};
}

TileRows rows_of(const Replay& replay, Id load) {
  const auto row_at = [&replay, load](const Val& row) {
    const Patch patch{row, Val(0)};
    return Evaluator(replay, nullptr, patch).line_of(load).row;
  };
  const Program& program = replay.program();
  return {row_at, replay.scalar(corner_of(program[load]).back()), may_start_before(program, load)};
}

TileCorner corner_in_view(const Replay& replay, Id access) {
  const Program& program = replay.program();
  TileCorner corner{current_trace().view_of(program[access].attributes.symbol),
                    {},
                    may_start_before(program, access)};
  for (const Id index : corner_of(program[access])) corner.position.push_back(replay.scalar(index));
  return corner;
}

}  // namespace lanewise::tiles_internal
