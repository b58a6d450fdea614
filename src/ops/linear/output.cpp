#include "ops/linear/output.h"

#include <lanewise/dsl.h>
#include <lanewise/tile/activations.h>

namespace lanewise::ops {
namespace {

Val every_other(const Val& values, int first) {
  std::vector<int> picks;
  for (int i = first; i < values.width(); i += 2) picks.push_back(i);
  return swizzle(values, picks);
}

}  // namespace

LinearOutput::LinearOutput(Kernel& k, const LinearSpec& spec) : result_(k, spec.result) {
  if (spec.bias) bias_.emplace(k.in("bias", spec.bias->dtype, spec.bias->spec(2)));
  if (!k.variant("swiglu", spec.has_swiglu)) return;
  for (const char* name : {"limit", "alpha", "offset"}) swiglu_.push_back(k.scalar(name, f32));
}

std::optional<Val> LinearOutput::load_bias(const Val& matrix, const Val& first, int width,
                                           const Operand& is_wanted) const {
  if (!bias_) return std::nullopt;
  const Val mask = is_wanted & (iota(first.dtype(), width) + first < bias_->extent(1));
  return cast((*bias_)[matrix].load(first, {.width = width, .mask = mask, .aligned = false}), f32);
}

void LinearOutput::store(const Val& sums, const std::optional<Val>& bias, const Val& out_row,
                         const Val& first) const {
  const Val biased = bias ? sums + *bias : sums;
  if (swiglu_.empty()) return result_.store(biased, out_row, first);
  const Val gated = limited_swiglu(every_other(biased, 0), every_other(biased, 1), swiglu_[0],
                                   swiglu_[1], swiglu_[2]);
  result_.store(gated, out_row, first >> 1);
}

}  // namespace lanewise::ops
