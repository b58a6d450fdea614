#pragma once

#include <vector>

#include <lanewise/ir/kernel_def.h>

namespace lanewise {

/// Kernels that together apply every op to every dtype that it takes. They are for compiling: what
/// they compute means nothing.
std::vector<KernelDef> feature_kernels();

}  // namespace lanewise
