#include "ops/attention/mod_bounds.h"

#include <optional>
#include <vector>

#include <lanewise/dsl.h>

namespace lanewise::ops {
namespace {

using ir::Op;

/// Both ends are included. They are bools for a bool, and i64 for an integer.
struct Span {
  Val low;
  Val high;
};
using MaybeSpan = std::optional<Span>;

Span negated(const Span& x) {
  return x.low.dtype() == boolean ? Span{!x.high, !x.low} : Span{-x.high, -x.low};
}

/// For an op that is monotonic in each operand.
template <class Apply>
Span at_corners(const Span& a, const Span& b, const Apply& apply) {
  const Val all = pack(
      {apply(a.low, b.low), apply(a.low, b.high), apply(a.high, b.low), apply(a.high, b.high)});
  return {reduce(all, Combine::min), reduce(all, Combine::max)};
}

Span selected(const Span& condition, const Span& a, const Span& b) {
  const bool is_bool = a.low.dtype() == boolean;
  const auto choose = [&](const Val& x, const Val& y, Combine either) {
    return select(condition.low, x, select(condition.high, combined(x, y, either), y));
  };
  return {choose(a.low, b.low, is_bool ? Combine::bit_and : Combine::min),
          choose(a.high, b.high, is_bool ? Combine::bit_or : Combine::max)};
}

MaybeSpan of_bools(Op op, const Span& a, const Span& b) {
  switch (op) {
    case Op::bit_not: return negated(a);
    case Op::bit_and: return Span{a.low & b.low, a.high & b.high};
    case Op::bit_or: return Span{a.low | b.low, a.high | b.high};
    case Op::cast: return Span{cast(a.low, i64), cast(a.high, i64)};
    default: return std::nullopt;
  }
}

/// `constant` is b, if that is a constant, and otherwise 0.
MaybeSpan of_integers(Op op, const Span& a, const Span& b, int64_t constant) {
  switch (op) {
    case Op::cast: return a;
    case Op::neg: return negated(a);
    case Op::abs: return Span{max(max(a.low, -a.high), 0), max(-a.low, a.high)};
    case Op::add: return Span{a.low + b.low, a.high + b.high};
    case Op::sub: return Span{a.low - b.high, a.high - b.low};
    case Op::mul: return at_corners(a, b, [](const Val& x, const Val& y) { return x * y; });
    case Op::min: return Span{min(a.low, b.low), min(a.high, b.high)};
    case Op::max: return Span{max(a.low, b.low), max(a.high, b.high)};
    case Op::lt: return Span{a.high < b.low, a.low < b.high};
    case Op::le: return Span{a.high <= b.low, a.low <= b.high};
    case Op::eq:
      return Span{(a.high <= b.low) & (b.high <= a.low), (a.low <= b.high) & (b.low <= a.high)};
    case Op::ne: return negated(*of_integers(Op::eq, a, b, 0));
    default: break;
  }
  if (op == Op::div && constant > 0) return Span{a.low / constant, a.high / constant};
  if (op == Op::shr && constant > 0 && constant < 32)
    return Span{a.low >> constant, a.high >> constant};
  return std::nullopt;
}

MaybeSpan span_of(const ModProgram& program, const ModProgram::Step& step,
                  const std::vector<MaybeSpan>& spans) {
  for (const int operand : step.operands) {
    if (!spans[operand]) return std::nullopt;
  }
  const Span& a = *spans[step.operands.front()];
  const Span& b = *spans[step.operands.back()];
  if (step.op == Op::select) return selected(a, *spans[step.operands[1]], b);
  if (step.op == Op::cast && step.dtype == boolean) return std::nullopt;
  if (a.low.dtype() == boolean) return of_bools(step.op, a, b);
  const ModProgram::Step& last = program.steps[step.operands.back()];
  const bool is_small = last.op == Op::constant && last.bits <= INT32_MAX;
  return of_integers(step.op, a, b, is_small ? static_cast<int64_t>(last.bits) : 0);
}

}  // namespace

MaskVerdict judge_region(const Mod& mask, const ScoreRegion& region) {
  const ModProgram& program = mask.program();
  const Mod::Row corner(mask, {region.sequence, region.heads.first, region.queries.first});
  const auto widened = [](const Val& x) { return x.dtype() == boolean ? x : cast(x, i64); };
  const auto spanning = [&](const Interval& x) {
    return Span{widened(x.first), widened(x.end - 1)};
  };
  std::vector<MaybeSpan> spans{std::nullopt, spanning({region.sequence, region.sequence + 1}),
                               spanning(region.heads), spanning(region.queries),
                               spanning(region.keys)};
  // The bounds hold only if nothing wraps around. Within i32, no product overflows i64 either.
  Var overflows = Val(false);
  for (int i = ModProgram::input_count; i < std::ssize(program.steps); ++i) {
    const ModProgram::Step& step = program.steps[i];
    const bool is_fixed = (step.inputs & ~(1 << ModProgram::sequence)) == 0;
    if (step.dtype != boolean && step.dtype != i32 && step.dtype != i64) {
      spans.emplace_back();
    } else if (is_fixed) {
      spans.emplace_back(Span{widened(corner[i]), widened(corner[i])});
    } else {
      spans.push_back(span_of(program, step, spans));
    }
    MaybeSpan& span = spans.back();
    if (!span && step.dtype == boolean) span.emplace(Span{Val(false), Val(true)});
    if (span && step.dtype != boolean)
      overflows |= (span->low < INT32_MIN) | (span->high > INT32_MAX);
  }
  const Span& result = *spans[program.result];
  return {result.high | overflows, (!result.low) | overflows};
}

}  // namespace lanewise::ops
