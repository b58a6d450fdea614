#include "ops/attention/softmax.h"

#include <cmath>
#include <numbers>

#include <lanewise/dsl.h>

namespace lanewise::ops {

RunningSoftmax::RunningSoftmax(const Fragments& scores, std::optional<Val> scale)
    : scale_(scale), greatest_(scores, -INFINITY), total_(scores, 0), shrinkage_(scores, 1) {}

void RunningSoftmax::add(Fragments& scores) {
  scores.for_each_row([&](const HeldRow& row) {
    const Val values = scores.get(row);
    const Val before = greatest_.get(row);
    const Val greatest = max(before, scores.across_row(reduce(values, Combine::max), Combine::max));
    const Val factor = scale_.value_or(Val(1.f)) * std::numbers::log2e;
    const Val shift = select(greatest == -INFINITY, 0, greatest * factor);
    const Val weights =
        scale_ ? fast_exp2(fma(values, factor, -shift)) : weight_of(values, greatest);
    // The product is rounded as the earlier shift was, so that the two errors cancel.
    const Val shrinkage = scale_ ? fast_exp2(before * factor - shift) : weight_of(before, greatest);
    scores.set(row, weights);
    greatest_.set(row, greatest);
    shrinkage_.set(row, shrinkage);
    total_.set(row, fma(total_.get(row), shrinkage, sum(weights)));
  });
}

void RunningSoftmax::shrink(Fragments& sums) const {
  sums.for_each_row(
      [&](const HeldRow& row) { sums.set(row, sums.get(row) * shrinkage_.get(row)); });
}

Denominator RunningSoftmax::denominator(const Fragments& scores, const HeldRow& row) const {
  const Val greatest = greatest_.get(row);
  return {scale_ ? greatest * *scale_ : greatest, scores.across_row(total_.get(row), Combine::add)};
}

}  // namespace lanewise::ops
