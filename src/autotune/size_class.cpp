#include "autotune/size_class.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "runtime/layout.h"

namespace lanewise::autotune {
namespace {

/// 0 for 0, 1 for 1, 2 for 2, 3 for 3 and 4, 4 for 5 to 8, and so on.
char class_of(uint64_t size) {
  return static_cast<char>(size == 0 ? 0 : 1 + std::bit_width(size - 1));
}

char class_of(const Scalar& integer) {
  constexpr double largest = 0x1p63;
  return class_of(static_cast<uint64_t>(std::min(std::abs(integer.to_double()), largest)));
}

bool has_tensor(const Argument& argument) {
  return argument.tensor != nullptr && argument.tensor->defined();
}

bool has_integer(const Argument& argument) {
  return argument.scalar && !argument.scalar->is_float();
}

}  // namespace

void append_size_class(std::span<const Argument> arguments, const AutotuneOptions& options,
                       std::string& key) {
  constexpr char end_of_argument = -1;
  for (const Argument& argument : arguments) {
    key += argument.name;
    const bool counts = !options.key || std::ranges::count(*options.key, argument.name) > 0;
    if (counts && has_integer(argument)) key += class_of(*argument.scalar);
    if (counts && has_tensor(argument)) {
      const Tensor& tensor = *argument.tensor;
      key += static_cast<char>(tensor.dtype());
      for (int axis = 0; axis < tensor.rank(); ++axis) {
        key += class_of(static_cast<uint64_t>(tensor.shape()[axis]));
        key += static_cast<char>(std::min<int64_t>(std::abs(tensor.strides()[axis]), 2));
      }
    }
    key += end_of_argument;
  }
}

void append_exact_sizes(std::span<const Argument> arguments, std::string& key) {
  const auto append = [&](auto number) {
    key.append(reinterpret_cast<const char*>(&number), sizeof number);
  };
  for (const Argument& argument : arguments) {
    if (has_integer(argument)) append(argument.scalar->to_double());
    if (!has_tensor(argument)) continue;
    for (const int64_t extent : argument.tensor->shape()) append(extent);
    append(runtime::row_alignment(*argument.tensor));
  }
}

}  // namespace lanewise::autotune
