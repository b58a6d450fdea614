#pragma once

#include <cstddef>

#include "backends/check/check_backend.h"
#include "backends/check/heap.h"
#include "backends/check/program.h"
#include "runtime/backend.h"

namespace lanewise::check {

/// Runs a launch under each schedule that could make a difference. Throws `kernel_fault`.
void check_launch(const Program& program, const runtime::Launch& launch, const std::byte* arguments,
                  const Target& target, const Settings& settings, const Heap& heap);

}  // namespace lanewise::check
