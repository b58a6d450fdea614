#pragma once

#include <lanewise/ops/topk.h>

// These work along the last axis of checked tensors. The outputs' extent there is k.

namespace lanewise::ops {

void select_in_order_of_value(Commands& commands, const Tensor& x, const TopkResult& out,
                              bool largest);
void select_in_order_of_index(Commands& commands, const Tensor& x, const TopkResult& out,
                              bool largest);

/// The largest floats in the order of their indices, with a NaN equal to minus infinity.
void select_likeliest(Commands& commands, const Tensor& logits, const TopkResult& out);

}  // namespace lanewise::ops
