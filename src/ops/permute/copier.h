#pragma once

#include <lanewise/runtime/commands.h>

namespace lanewise::ops {

/// Records a copy between two checked views of one shape and dtype, by the kernel that suits their
/// layouts.
void record_copy(Commands& commands, const Tensor& x, const Tensor& out);

}  // namespace lanewise::ops
