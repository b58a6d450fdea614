#include "ops/checks.h"

#include "base/fail.h"
#include "runtime/layout.h"

namespace lanewise::ops {

void Checks::input(const NamedTensor& argument) const {
  if (!argument.tensor.defined()) refuse("{}: '{}' is undefined", op_, argument.name);
  if (argument.tensor.device() != device_) {
    refuse("{}: '{}' is on {}, but the commands are for {}; Tensor::to moves between devices", op_,
           argument.name, argument.tensor.device().name(), device_.name());
  }
}

void Checks::input(const NamedTensor& argument, DType dtype) const {
  input(argument);
  if (argument.tensor.dtype() == dtype) return;
  refuse("{}: '{}' has the dtype {}, but must be {}", op_, argument.name, argument.tensor.dtype(),
         dtype);
}

void Checks::float_input(const NamedTensor& argument) const {
  input(argument);
  const DType dtype = argument.tensor.dtype();
  if (dtype == f32 || dtype == f16 || dtype == bf16) return;
  refuse("{}: '{}' has the dtype {}, but must be f32, f16 or bf16", op_, argument.name, dtype);
}

void Checks::index_input(const NamedTensor& argument) const {
  input(argument);
  const DType dtype = argument.tensor.dtype();
  if (dtype == i64 || dtype == i32 || dtype == u32) return;
  refuse("{}: '{}' has the dtype {}, but indices must be i64, i32 or u32", op_, argument.name,
         dtype);
}

void Checks::output(const NamedTensor& argument) const {
  input(argument);
  if (argument.tensor.is_read_only()) {
    refuse("{}: '{}' is an output, but the tensor is read-only", op_, argument.name);
  }
  if (runtime::overlaps_itself(argument.tensor)) {
    refuse("{}: '{}' has the shape {} with strides {}, but an output's elements must not overlap",
           op_, argument.name, argument.tensor.shape(), argument.tensor.strides());
  }
}

void Checks::output(const NamedTensor& argument, DType dtype, const Dims& wanted) const {
  output(argument);
  input(argument, dtype);
  shape(argument, wanted);
}

void Checks::float_output(const NamedTensor& argument, const Dims& wanted) const {
  output(argument);
  float_input(argument);
  shape(argument, wanted);
}

void Checks::index_output(const NamedTensor& argument, const Dims& wanted, int64_t count) const {
  output(argument);
  index_input(argument);
  const DType dtype = argument.tensor.dtype();
  if (count > 0 && !Scalar(count - 1).bits_as(dtype)) {
    refuse("{}: '{}' is {}, which cannot hold the index {}; use i64", op_, argument.name, dtype,
           count - 1);
  }
  shape(argument, wanted);
}

void Checks::shape(const NamedTensor& argument, const Dims& wanted) const {
  if (argument.tensor.shape() == wanted) return;
  refuse("{}: '{}' has the shape {}, but must have {}", op_, argument.name, argument.tensor.shape(),
         wanted);
}

Tensor Checks::broadcast(const NamedTensor& argument, const Dims& wanted) const {
  const Dims& shape = argument.tensor.shape();
  const int added = wanted.size() - shape.size();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (added >= 0 && (shape[axis] == 1 || shape[axis] == wanted[added + axis])) continue;
    refuse("{}: '{}' has the shape {}, but must broadcast to {}", op_, argument.name, shape,
           wanted);
  }
  return argument.tensor.broadcast_to(wanted);
}

Tensor Checks::residual(const Tensor& given, const Tensor& out) const {
  if (!given.defined()) return {};
  float_input({"residual", given});
  Tensor whole = broadcast({"residual", given}, out.shape());
  apart_or_same({"residual", whole}, {"out", out});
  return whole;
}

void Checks::apart(const NamedTensor& a, const NamedTensor& b) const {
  if (a.tensor.defined() && b.tensor.defined() && runtime::overlap(a.tensor, b.tensor)) {
    refuse("{}: '{}' and '{}' overlap in memory; give each its own", op_, a.name, b.name);
  }
}

void Checks::apart_or_same(const NamedTensor& a, const NamedTensor& b) const {
  if (!a.tensor.defined() || !b.tensor.defined()) return;
  if (a.tensor.dtype() != b.tensor.dtype() || !runtime::is_same_view(a.tensor, b.tensor))
    apart(a, b);
}

}  // namespace lanewise::ops
