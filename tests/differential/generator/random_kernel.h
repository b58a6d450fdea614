#pragma once

#include <climits>
#include <cstdint>
#include <string>
#include <vector>

#include "differential/generator/plan.h"

namespace lanewise::differential {

struct KernelOptions {
  Features features;
  /// Whether constants are computed on the device, and values pass through variables.
  bool prevents_folding = false;
  /// Cuts the kernel short, to find a small one that shows a fault.
  int max_statements = INT_MAX;
};

/// The whole buffer of a tensor that the kernel may write.
struct Output {
  std::string name;
  DType dtype = f32;
  std::vector<Bits> elements;
};

/// A kernel and its arguments, both made from a seed. Its outputs are the same on every device, but
/// for the bits of a NaN.
class RandomKernel {
 public:
  explicit RandomKernel(uint64_t seed, const KernelOptions& options = {});

  const Plan& plan() const { return plan_; }
  KernelDef definition() const;
  std::vector<Output> run(const Device& device) const;

 private:
  KernelOptions options_;
  Dice dice_;  // As the plan left them.
  Plan plan_;
};

}  // namespace lanewise::differential
