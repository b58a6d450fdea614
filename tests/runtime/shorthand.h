#pragma once

#include <cstdint>
#include <vector>

#include <lanewise/runtime/tensor.h>

namespace lanewise {

inline Device device() { return Device::open_default(); }
inline std::vector<int32_t> values(const Tensor& tensor) { return tensor.to_vector<int32_t>(); }

}  // namespace lanewise
