#pragma once

#include <lanewise/runtime/host_array.h>

namespace lanewise {

/// Reverses the bytes of each element.
void swap_byte_order(HostArray& array);

/// The array that `stored` stands for if its bytes are in column-major order.
HostArray from_column_major(HostArray stored);

}  // namespace lanewise
