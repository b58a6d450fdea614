#include "ops/attention/softmax.h"

#include <cmath>
#include <numbers>

#include <lanewise/dsl.h>

namespace lanewise::ops {

RunningSoftmax::RunningSoftmax(const Fragments& scores, const Val& scale)
    : scale_(scale), greatest_(scores, -INFINITY), total_(scores, 0), shrinkage_(scores, 1) {}

void RunningSoftmax::add(Fragments& scores) {
  const Val factor = scale_ * std::numbers::log2e;
  RowValues shift(scores, 0);
  scores.for_each_row([&](const HeldRow& row) {
    const Val before = greatest_.get(row);
    const Val greatest =
        max(before, scores.across_row(reduce(scores.get(row), Combine::max), Combine::max));
    greatest_.set(row, greatest);
    shrinkage_.set(row, weight_of(before, greatest, scale_));
    shift.set(row, select(greatest == -INFINITY, 0, greatest * factor));
  });
  // One `fma` scales and shifts a score, but leaves the shift's rounding error in the exponent.
  constexpr float largest_safe_shift = 1 << 20;
  scores.for_each_row([&](const HeldRow& row) {
    when(abs(shift.get(row)) > largest_safe_shift, [&] {
      scores.set(row, scores.get(row) - greatest_.get(row));
      shift.set(row, 0);
    });
  });
  scores.for_each_row([&](const HeldRow& row) {
    const Val weights = fast_exp2(fma(scores.get(row), factor, -shift.get(row)));
    scores.set(row, weights);
    total_.set(row, fma(total_.get(row), shrinkage_.get(row), sum(weights)));
  });
}

void RunningSoftmax::shrink(Fragments& sums) const {
  sums.for_each_row(
      [&](const HeldRow& row) { sums.set(row, sums.get(row) * shrinkage_.get(row)); });
}

Denominator RunningSoftmax::denominator(const Fragments& scores, const HeldRow& row) const {
  const Val greatest = greatest_.get(row);
  return {greatest * scale_, scores.across_row(total_.get(row), Combine::add)};
}

}  // namespace lanewise::ops
