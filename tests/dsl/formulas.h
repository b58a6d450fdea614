#pragma once

#include <functional>
#include <string>
#include <vector>

#include <lanewise/dsl.h>

#include "support/numbers.h"

namespace lanewise {

struct Vals {
  Val a;
  Val b;
  Val c;
};

/// The same three operands on the host, as bits and as numbers.
struct Numbers {
  DType dtype;
  Bits x, y, z;
  Real a, b, c;
};

/// An elementwise computation, written once for the device and once for the host.
struct Formula {
  std::string name;
  std::function<Val(const Vals&)> on_device;
  /// An integer result is cut to its dtype afterwards.
  std::function<Bits(const Numbers&)> on_host;
};

/// Checks the formulas bit for bit on all pairs of edge values: in many threads and in one, on
/// scalars and on vectors, and on constants that are folded while tracing.
void check_formulas(DType dtype, const std::vector<Formula>& formulas);

}  // namespace lanewise
