#pragma once

#include <string_view>

#include <lanewise/runtime/commands.h>

namespace lanewise::ops {

struct NamedTensor {
  std::string_view name;
  const Tensor& tensor;
};

/// Checks an op's arguments before it records anything. Each refusal names the op.
class Checks {
 public:
  Checks(std::string_view op, const Commands& commands) : op_(op), device_(commands.device()) {}

  std::string_view op() const { return op_; }

  /// It must be defined and on the device.
  void input(const NamedTensor& argument) const;
  void input(const NamedTensor& argument, DType dtype) const;
  /// It must also hold f32, f16 or bf16.
  void float_input(const NamedTensor& argument) const;
  /// It must also hold i64, i32 or u32.
  void index_input(const NamedTensor& argument) const;
  /// It must also be writable, and its elements distinct.
  void output(const NamedTensor& argument) const;
  void output(const NamedTensor& argument, DType dtype, const Dims& wanted) const;
  /// An output of f32, f16 or bf16.
  void float_output(const NamedTensor& argument, const Dims& wanted) const;
  /// An output of i64, or of i32 or u32 if every index below `count` fits.
  void index_output(const NamedTensor& argument, const Dims& wanted, int64_t count) const;
  void shape(const NamedTensor& argument, const Dims& wanted) const;
  /// Gives the view of that shape, by NumPy's rules.
  Tensor broadcast(const NamedTensor& argument, const Dims& wanted) const;
  /// An optional input of floats that broadcasts to `out` and may be that very view. Gives it in
  /// that shape.
  Tensor residual(const Tensor& given, const Tensor& out) const;

  /// An undefined tensor overlaps nothing.
  void apart(const NamedTensor& a, const NamedTensor& b) const;
  /// They may also be the very same view.
  void apart_or_same(const NamedTensor& a, const NamedTensor& b) const;

 private:
  std::string_view op_;
  const Device& device_;
};

}  // namespace lanewise::ops
