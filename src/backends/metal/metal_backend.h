#pragma once

#include <memory>
#include <string_view>

#include "runtime/backend.h"

namespace lanewise::metal {

/// The GPU of a Mac, whatever the self-test would say of it. The remark ends its description.
/// Throws `unavailable` if there is none that Lanewise can use.
std::unique_ptr<runtime::Backend> open_backend(Target target, std::string_view remark = "");

}  // namespace lanewise::metal
