#pragma once

#include "support/kernels.h"

namespace lanewise {

/// x = x * scale + shift, in place. The order of its launches shows in the result.
inline void affine(Kernel& k, const DType& dtype) {
  k.threads(64);
  const View x = k.inout("x", dtype);
  const Val scale = k.scalar("scale", dtype);
  const Val shift = k.scalar("shift", dtype);
  return_if(global_id() >= x.size());
  x.store(global_id(), x.load(global_id()) * scale + shift);
}

/// `shift` is a number or a tensor.
template <class Shift>
void record_affine(Commands& commands, const Tensor& x, int scale, const Shift& shift) {
  commands.launch(define_kernel("affine", affine, x.dtype()), {(x.size() + 63) / 64},
                  {{"x", x}, {"scale", scale}, {"shift", shift}});
}

}  // namespace lanewise
