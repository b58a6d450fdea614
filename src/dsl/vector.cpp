#include <numeric>

#include <lanewise/dsl/vector.h>

#include "base/fail.h"
#include "dsl/trace.h"

namespace lanewise {
namespace {

using dsl::Trace;

void check_width(const Trace& trace, int width) {
  if (width >= 1 && width <= ir::max_width) return;
  trace.reject(fmt::format("a vector has 1 to {} elements, not {}", ir::max_width, width));
}

}  // namespace

Val splat(const Operand& scalar, int width) {
  Trace& trace = Trace::at(scalar);
  check_width(trace, width);
  const ir::Id value = trace.resolve(scalar);
  if (const ir::Type type = trace.builder().type_of(value); type.width != 1) {
    trace.reject(fmt::format("splat needs a scalar, but got {}", ir::to_string(type)));
  }
  return trace.wrap(trace.broadcast(value, width));
}

Val iota(DType dtype, int width, SourceLocation where) {
  check_width(Trace::at(where), width);
  std::vector<Val> numbers;
  for (int i = 0; i < width; ++i) numbers.emplace_back(dtype, i, where);
  return pack(numbers, where);
}

Val pack(const std::vector<Val>& parts, SourceLocation where) {
  Trace& trace = Trace::at(where);
  std::vector<ir::Id> ids;
  for (const Val& part : parts) ids.push_back(trace.unwrap(part));
  return trace.wrap(trace.builder().pack(std::move(ids)));
}

Val swizzle(const Operand& vector, std::vector<int> picks) {
  Trace& trace = Trace::at(vector);
  return trace.wrap(trace.builder().swizzle(trace.resolve(vector), std::move(picks)));
}

Val subvector(const Operand& vector, int first, int count) {
  check_width(Trace::at(vector), count);
  std::vector<int> picks(count);
  std::iota(picks.begin(), picks.end(), first);
  return swizzle(vector, std::move(picks));
}

Val reduce(const Operand& vector, Combine combine) {
  Trace& trace = Trace::at(vector);
  ir::Builder& builder = trace.builder();
  if (trace.shape_of(vector).is_tile())
    trace.reject(
        "this reduces one thread's vector; for a tile, use tiles.sum(), tiles.max() and the like");
  ir::Id rest = trace.resolve(vector);
  for (int width = builder.type_of(rest).width; width > 1; width -= width / 2) {
    const int half = width / 2;
    const ir::Id lower = builder.slice(rest, 0, half);
    const ir::Id both = builder.apply(ir::op_of(combine), {lower, builder.slice(rest, half, half)});
    rest = width % 2 == 0 ? both : builder.pack({both, builder.slice(rest, width - 1)});
  }
  return trace.wrap(rest);
}

Val sum(const Operand& vector) { return reduce(vector, Combine::add); }

}  // namespace lanewise
