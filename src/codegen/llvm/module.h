#pragma once

#include <cstdint>

#include "codegen/source.h"

namespace lanewise::codegen {

/// The emitted function. It runs the groups from `first` up to `last`, which must be greater,
/// numbered with x fastest. `shared` and `saved` are aligned to 64 bytes and belong to the call.
using CpuEntry = void (*)(const void* arguments, int32_t groups_x, int32_t groups_y,
                          int32_t groups_z, int32_t threads, int64_t first, int64_t last,
                          void* shared, void* saved);

/// A module of LLVM IR, in the syntax of LLVM 15, that defines one `CpuEntry`.
Source emit_llvm(const ir::Function& lowered, const Target& target);

}  // namespace lanewise::codegen
