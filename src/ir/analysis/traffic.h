#pragma once

#include <vector>

#include "ir/function.h"

namespace lanewise::ir {

/// How a kernel goes over one of its views, for an estimate of the bytes that a launch moves.
struct Traffic {
  int passes = 0;  ///< One if it reads the view, and one more if it writes it.
  /// Whether values in memory decide which elements are touched. That holds for a gather's table,
  /// and for a KV cache that is read up to a length in a tensor.
  bool depends_on_data = false;
};

/// By symbol. It is empty for all but the views.
std::vector<Traffic> traffic_of(const Function& function);

}  // namespace lanewise::ir
