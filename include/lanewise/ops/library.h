#pragma once

#include <lanewise/runtime/registry.h>

namespace [[gnu::visibility("default")]] lanewise {

/// A registry of the kernels behind the library's ops, to which a program may add its own.
Registry library_kernels();

}  // namespace lanewise
