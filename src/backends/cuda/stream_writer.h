#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backends/cuda/driver.h"
#include "runtime/backend.h"

namespace lanewise::cuda {

struct CudaKernel final : runtime::LoadedKernel {
  std::optional<runtime::ThreadResources> resources() const override { return used; }

  runtime::ThreadResources used;
  std::shared_ptr<void> module;
  Handle function = nullptr;
  /// The offset of each argument in the packed block, if the kernel takes a TMA tensor map. The
  /// driver aligns a tensor map by its own rules, so the block cannot be passed whole.
  std::vector<int> offsets;
};

/// Puts the commands into a stream of the current context.
void write_to_stream(const Driver& driver, Handle stream, const runtime::Work& work);
/// Likewise, for the command at that position alone, which does not start early.
void write_one(const Driver& driver, Handle stream, const runtime::Work& work, size_t position);
/// Likewise, for a stream that is capturing a graph.
void write_to_capture(const Driver& driver, Handle stream, const runtime::Work& work);

}  // namespace lanewise::cuda
