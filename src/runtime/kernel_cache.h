#pragma once

#include <functional>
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
#include "runtime/message_log.h"

namespace lanewise::runtime {

/// The way from a trace to a back end. Tests of the compiler leave passes out, or add them.
struct Pipeline {
  using Stage = std::function<ir::Function(const ir::Function&, const Target&)>;

  /// `ir::prepare`, and then `ir::lower` unless the target `is_checked`.
  static Pipeline standard();

  Stage prepare;
  Stage lower;
};

/// A kernel as it is launched.
struct Program {
  std::shared_ptr<const LoadedKernel> loaded;
  ir::Interface interface;
  int shared_bytes = 0;
  std::optional<int> log_offset;  ///< Where the arguments take the address of a `MessageLog`.
};

/// What a device knows of one kernel.
struct TracedKernel {
  std::mutex mutex;
  std::optional<ir::Function> prepared;
  /// By the scalar parameters that come in tensors.
  std::map<std::vector<int>, Program> programs;
};

/// A kernel to compile ahead of its launch.
struct WantedKernel {
  KernelDef kernel;
  std::vector<std::string> tensors;  ///< The names of the arguments that will come as tensors.
};

/// Traces and compiles each kernel once. A thread waits only for the kernel that it needs itself.
class KernelCache {
 public:
  KernelCache(Backend& backend, Pipeline pipeline, MessageCatalog& catalog)
      : backend_(backend),
        pipeline_(std::move(pipeline)),
        catalog_(catalog),
        disk_(DiskCache::default_folder(), DiskCache::default_max_bytes()) {}

  /// Valid, with `prepared` set, for as long as `kernel` lives.
  TracedKernel& trace(const KernelDef& kernel);
  const Program& compile(TracedKernel& kernel, const std::vector<int>& loaded_scalars);
  void compile(const WantedKernel& wanted);
  /// Leaves out those that repeat an earlier one.
  std::vector<WantedKernel> distinct(std::vector<WantedKernel> wanted);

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
    std::shared_ptr<const LoadedKernel> loaded;
  };

  TracedKernel& find(const KernelDef& kernel);
  std::shared_ptr<const LoadedKernel> load(const KernelBuild& build);
  void count(int64_t CompileStats::* counter);

  Backend& backend_;
  Pipeline pipeline_;
  MessageCatalog& catalog_;
  DiskCache disk_;
  mutable std::mutex mutex_;  // For the maps and the counts, never held while compiling.
  std::unordered_map<const void*, std::vector<Entry>> families_;
  std::unordered_map<std::string, Binary> binaries_;
  CompileStats stats_;
};

}  // namespace lanewise::runtime
