#pragma once

#include <cstddef>
#include <string>

#include "runtime/kernel_cache.h"

// The compiler with parts left out.

namespace lanewise::differential {

/// No pass at all, but that each shared array gets memory of its own.
runtime::Pipeline no_passes();

/// The whole compiler, but for the step of that name. It may be a lowering pass,
/// "remove-dead-code", "order-nodes" or "shared-overlap".
runtime::Pipeline all_passes_but(const std::string& omitted);

/// `ir::prepare`, and then the first `count` lowering passes.
runtime::Pipeline first_passes(size_t count);

}  // namespace lanewise::differential
