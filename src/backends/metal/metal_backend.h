#pragma once

#include <memory>

#include "runtime/backend.h"

namespace lanewise::metal {

/// The GPU of a Mac, untested: self_test.h gives the target that it is fit for. Throws
/// `unavailable` if there is none that Lanewise can use.
std::unique_ptr<runtime::Backend> open_backend(Target target);

}  // namespace lanewise::metal
