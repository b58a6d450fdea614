#pragma once

#include <lanewise/runtime/host_array.h>

namespace lanewise {

/// Reverses the bytes of each element.
void swap_byte_order(HostArray& array);

/// In a file any byte but zero is true. Kernels take only 0 and 1.
void keep_bools_to_one_bit(std::span<std::byte> bools);

/// The array that `stored` stands for if its bytes are in column-major order.
HostArray from_column_major(HostArray stored);

}  // namespace lanewise
