#pragma once

#include <memory>
#include <string>

#include "backends/metal/objc.h"
#include "ir/analysis/interface.h"
#include "runtime/backend.h"

namespace lanewise::metal {

/// A kernel as Metal has compiled it.
struct Pipeline final : runtime::LoadedKernel {
  std::string name;
  Owned state;
  int max_threads = 0;
  ir::Interface interface;
};

/// Its `load` gives a `Pipeline`. macOS keeps what it has compiled, by source and options, in a
/// cache of its own, and offers no binary of it.
std::unique_ptr<runtime::KernelBuild> start_build(Id device, const ir::Function& lowered,
                                                  const Target& target);

}  // namespace lanewise::metal
