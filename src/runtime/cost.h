#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <lanewise/runtime/commands.h>

namespace lanewise::ir {
struct Signature;
struct Traffic;
}  // namespace lanewise::ir

namespace lanewise::runtime {

class Binding;

/// The work of one launch, from which a profile computes its rates. What is unknown is empty.
struct Cost {
  std::optional<double> flops;
  std::optional<double> bytes;
};

/// The size of the tensor's elements, counting once those that a broadcast repeats. It is 0 for an
/// undefined tensor.
double distinct_bytes(const Tensor& tensor);

/// What the kernel states. If it states no bytes, they are the sizes of its views, unless the data
/// decides how much of those is touched.
Cost cost_of(const ir::Signature& signature, std::span<const ir::Traffic> traffic,
             const Binding& binding);

/// States an op's cost, where its host code knows more than its kernels do. The figures go to the
/// one launch in this object's scope that takes `operand`, such as the weights of a GEMM. If there
/// are several, or none, no launch gets them.
class OpCost {
 public:
  OpCost(Commands& commands, const Tensor& operand, const Cost& cost);
  OpCost(const OpCost&) = delete;
  OpCost& operator=(const OpCost&) = delete;
  ~OpCost();

 private:
  Recording& list_;
  size_t first_command_;
  size_t first_kernel_;
  const void* operand_;
  Cost cost_;
};

}  // namespace lanewise::runtime
