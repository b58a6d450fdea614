#include "ops/attention/softmax.h"

#include <cmath>
#include <numbers>

#include <lanewise/dsl.h>

namespace lanewise::ops {

RunningPartial::RunningPartial(tiles::Shape shape)
    : row_max(tiles::full({shape.rows, 1}, -INFINITY)),
      row_sum(tiles::zeros({shape.rows, 1})),
      acc(tiles::zeros(shape)) {}

void RunningPartial::set(const Partial& partial) {
  acc = partial.acc;
  row_sum = partial.stats.row_sum;
  row_max = partial.stats.row_max;
}

OnlineSoftmax::OnlineSoftmax(const AttentionSpec& spec, const Val& scale)
    : scale_(scale),
      factor_dtype_(spec.pipeline.crew.factor_dtype(spec.form.q.dtype)),
      skips_rescaling_(spec.pipeline.crew.is_async() && spec.rows > 64),
      so_far_({spec.rows, spec.columns}) {}

void OnlineSoftmax::add(Var& scores, const Val& values) {
  const Val factor = scale_ * std::numbers::log2e;
  const Val before = so_far_.row_max;
  const Val row_max = max(before, tiles::reduce(scores, Combine::max, 1));
  const Val rescale = shifted_exp(before, row_max, scale_);
  const Val shift = select(row_max == -INFINITY, 0, row_max * factor);
  // One FMA scales a score and subtracts the scaled max, but the rounding error of that shift stays
  // in the exponent. For huge scores it could overflow exp2, so those subtract the max first.
  constexpr float largest_safe_shift = 1 << 20;
  const Val is_huge = abs(shift) > largest_safe_shift;
  scores = select(is_huge, scores - row_max, scores);
  scores = fast_exp2(fma(scores, factor, -select(is_huge, 0, shift)));

  so_far_.row_max = row_max;
  so_far_.row_sum = fma(so_far_.row_sum, rescale, tiles::reduce(scores, Combine::add, 1));
  const Val acc = so_far_.acc;
  const Val rescaled = skips_rescaling_ ? select(rescale != 1, acc * rescale, acc) : acc * rescale;
  so_far_.acc = rescaled + tiles::dot(cast(scores, factor_dtype_), values);
}

Partial OnlineSoftmax::result() const {
  return {{so_far_.row_max * scale_, so_far_.row_sum}, so_far_.acc};
}

void OnlineSoftmax::restart() { so_far_.set({{Val(-INFINITY), Val(0.f)}, Val(0.f)}); }

}  // namespace lanewise::ops
