#include <lanewise/dsl/arithmetic.h>
#include <lanewise/dsl/threads.h>

#include "base/fail.h"
#include "dsl/trace.h"

namespace lanewise {
namespace {

using dsl::Trace;
using ir::Op;

/// An id that is always 0 in groups of at most `trivial_size` threads.
Val id_in_group(Op op, int trivial_size, SourceLocation where) {
  Trace& trace = Trace::at(where);
  if (trace.builder().signature().max_threads <= trivial_size) return Val(0, where);
  return trace.wrap(trace.builder().leaf(op, i32));
}

Val grid_value(Op op, int axis, SourceLocation where) {
  Trace& trace = Trace::at(where);
  if (axis < 0 || axis > 2) trace.reject(fmt::format("a grid has axes 0 to 2, not {}", axis));
  return trace.wrap(trace.builder().leaf(op, i32, {.axis = axis}));
}

/// Applies a subgroup op to each element of a vector.
Val across_lanes(Op op, const Operand& value, const Operand* lane,
                 const ir::Attributes& attributes) {
  Trace& trace = Trace::at(value);
  ir::Builder& builder = trace.builder();
  const ir::Id whole = trace.resolve(value);
  std::vector<ir::Id> results;
  for (int i = 0; i < builder.type_of(whole).width; ++i) {
    std::vector<ir::Id> operands{builder.slice(whole, i)};
    if (lane != nullptr) operands.push_back(trace.resolve_integer(*lane, i32, "a lane"));
    results.push_back(builder.apply(op, std::move(operands), attributes));
  }
  return trace.wrap(builder.pack(std::move(results)));
}

}  // namespace

Val thread_id(SourceLocation where) { return id_in_group(Op::thread_id, 1, where); }
Val lane_id(SourceLocation where) { return id_in_group(Op::lane_id, 1, where); }
Val subgroup_id(SourceLocation where) { return id_in_group(Op::subgroup_id, subgroup_size, where); }

Val group_size(SourceLocation where) {
  Trace& trace = Trace::at(where);
  if (const std::optional<int> fixed = trace.kernel().fixed_threads()) return Val(*fixed, where);
  return trace.wrap(trace.builder().leaf(Op::group_size, i32));
}

Val group_id(int axis, SourceLocation where) { return grid_value(Op::group_id, axis, where); }
Val group_count(int axis, SourceLocation where) { return grid_value(Op::group_count, axis, where); }

Val to_index(const Operand& integer) {
  Trace& trace = Trace::at(integer);
  const DType index_type = trace.builder().signature().index_type;
  return trace.wrap(trace.resolve_integer(integer, index_type, "an index"));
}

Val global_id(SourceLocation where) {
  const CalledFrom called(where);
  return to_index(group_id()) * to_index(group_size()) + to_index(thread_id(where));
}

Val shuffle(const Operand& value, const Operand& lane) {
  return across_lanes(Op::shuffle, value, &lane, {});
}
Val shuffle_xor(const Operand& value, const Operand& mask) {
  return across_lanes(Op::shuffle_xor, value, &mask, {});
}
Val shuffle_up(const Operand& value, const Operand& distance) {
  return across_lanes(Op::shuffle_up, value, &distance, {});
}
Val shuffle_down(const Operand& value, const Operand& distance) {
  return across_lanes(Op::shuffle_down, value, &distance, {});
}

Val ballot(const Operand& condition) { return across_lanes(Op::ballot, condition, nullptr, {}); }
Val match(const Operand& value) { return across_lanes(Op::match, value, nullptr, {}); }

Val match(const Operand& value, int bits) {
  Trace& trace = Trace::at(value);
  if (bits < 1 || bits > 16) trace.reject(fmt::format("match takes 1 to 16 bits, not {}", bits));
  const Operand low(value & ((1 << bits) - 1), value.where());
  return across_lanes(Op::match, {cast(low, u32), value.where()}, nullptr,
                      {.bits = static_cast<uint64_t>(bits)});
}

Val subgroup_any(const Operand& condition) {
  return Operand(ballot(condition), condition.where()) != 0;
}

Val subgroup_all(const Operand& condition) {
  return Operand(ballot({!condition, condition.where()}), condition.where()) == 0;
}

Val subgroup_reduce(const Operand& value, Combine combine) {
  return across_lanes(Op::subgroup_reduce, value, nullptr, {.combine = combine});
}

void subgroup_barrier(SourceLocation where) {
  Trace::at(where).builder().apply(Op::subgroup_barrier, {});
}

void barrier(SourceLocation where) { Trace::at(where).builder().apply(Op::barrier, {}); }

void fence(Scope scope, SourceLocation where) {
  const ir::Attributes attributes{.order = MemoryOrder::acquire_release, .scope = scope};
  Trace::at(where).builder().apply(Op::fence, {}, attributes);
}

}  // namespace lanewise
