#pragma once

#include <memory>

#include "runtime/backend.h"

namespace lanewise::cuda {

/// 0 if there is no working driver.
int device_count();

/// Throws `unavailable`, with the reason, unless that GPU can be used.
std::unique_ptr<runtime::Backend> open_backend(int ordinal);

}  // namespace lanewise::cuda
