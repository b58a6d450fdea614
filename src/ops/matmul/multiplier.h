#pragma once

#include <vector>

#include <lanewise/ops/matmul.h>

namespace lanewise::ops {

/// A product whose arguments have been checked. Every defined tensor has the same rank, which is at
/// least 3, and the same batch axes. An axis that is broadcast, or of extent 1, has a stride of 0.
struct Product {
  Tensor a;    ///< [..., M, K], where K may be 0.
  Tensor b;    ///< [..., K, N]
  Tensor out;  ///< [..., M, N], like all that follow. It is not empty.
  Tensor bias;
  Tensor residual;  ///< It may be the same view as `out`.
  std::vector<Tensor> operands;
  Activation activation = Activation::none;
  Epilogue epilogue;
  bool allow_tf32 = false;
};

/// Records the launches of a product.
void multiply(Commands& commands, const Product& product);

}  // namespace lanewise::ops
