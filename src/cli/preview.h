#pragma once

#include <string>
#include <string_view>

#include <lanewise/runtime/tensor.h>

namespace lanewise::cli {

/// A few lines with the tensor's dtype, its shape, and the elements at its edges.
std::string preview(std::string_view name, const Tensor& tensor);

}  // namespace lanewise::cli
