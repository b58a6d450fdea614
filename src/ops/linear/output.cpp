#include "ops/linear/output.h"

#include <lanewise/dsl.h>

namespace lanewise::ops {
LinearOutput::LinearOutput(Kernel& k, const LinearSpec& spec) : result_(k, spec.result) {
  if (spec.bias) bias_.emplace(k.in("bias", spec.bias->dtype, spec.bias->spec(2)));
}

std::optional<Val> LinearOutput::load_bias(const Val& matrix, const Val& first, int width,
                                           const Operand& is_wanted) const {
  if (!bias_) return std::nullopt;
  const Val mask = is_wanted & (iota(first.dtype(), width) + first < bias_->extent(1));
  return cast((*bias_)[matrix].load(first, {.width = width, .mask = mask, .aligned = false}), f32);
}

void LinearOutput::store(const Val& sums, const std::optional<Val>& bias, const Val& out_row,
                         const Val& first) const {
  result_.store(bias ? sums + *bias : sums, out_row, first);
}

}  // namespace lanewise::ops
