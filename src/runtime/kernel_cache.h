#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <lanewise/ir/kernel_def.h>
#include <lanewise/runtime/device.h>

#include "ir/analysis/interface.h"
#include "runtime/backend.h"
#include "runtime/disk_cache.h"

namespace lanewise::runtime {

/// A kernel as it is launched. It lives as long as its device.
struct Program {
  const LoadedKernel* loaded = nullptr;
  ir::Interface interface;
  int shared_bytes = 0;
};

/// What a device knows of one kernel.
struct TracedKernel {
  std::mutex mutex;
  std::optional<ir::Function> prepared;
  /// By the scalar parameters that come in tensors.
  std::map<std::vector<int>, Program> programs;
};

/// Traces and compiles each kernel once. A thread waits only for the kernel that it needs itself.
class KernelCache {
 public:
  KernelCache(Backend& backend, std::optional<std::filesystem::path> folder, int64_t max_bytes)
      : backend_(backend), disk_(std::move(folder), max_bytes) {}

  /// Valid, with `prepared` set, for as long as `kernel` lives.
  TracedKernel& trace(const KernelDef& kernel);
  const Program& compile(TracedKernel& kernel, const std::vector<int>& loaded_scalars);

  CompileStats stats() const;

 private:
  struct Entry {
    std::weak_ptr<const KernelDef::Body> body;
    /// Null for a closure, which nothing can equal once it is gone.
    std::shared_ptr<const KernelDef::Body> kept;
    std::unique_ptr<TracedKernel> traced;
  };
  struct Binary {
    std::mutex mutex;
    std::unique_ptr<LoadedKernel> loaded;
  };

  TracedKernel& find(const KernelDef& kernel);
  const LoadedKernel& load(const KernelBuild& build);
  void count(int64_t CompileStats::* counter);

  Backend& backend_;
  DiskCache disk_;
  mutable std::mutex mutex_;  // For the maps and the counts, never held while compiling.
  std::unordered_map<const void*, std::vector<Entry>> families_;
  std::unordered_map<std::string, Binary> binaries_;
  CompileStats stats_;
};

}  // namespace lanewise::runtime
