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

#include "base/busy_clock.h"
#include "ir/analysis/interface.h"
#include "ir/analysis/traffic.h"
#include "runtime/backend.h"
#include "runtime/disk_cache.h"
#include "runtime/kernel_table.h"
#include "runtime/message_log.h"

namespace lanewise::runtime {

/// The compiler passes between a trace and a back end. Compiler tests remove or add passes.
struct Pipeline {
  using Stage = std::function<ir::Function(const ir::Function&, const Target&)>;

  /// `ir::prepare`, and then `ir::lower` unless the target `is_checked`.
  static Pipeline standard();

  Stage prepare;
  Stage lower;
};

/// A binary on the device. Kernels with the same source share one.
struct Code {
  std::mutex mutex;  ///< Held while it is compiled and loaded.
  std::unique_ptr<const LoadedKernel> loaded;
  MessageCatalog::Entries messages;
  int64_t last_wanted = 0;  ///< For LRU eviction. The cache's lock guards it.
};

/// A compiled kernel, with the argument layout that a launch needs.
struct Program {
  std::shared_ptr<const Code> code;
  ir::Interface interface;
  int shared_bytes = 0;
  std::optional<int> log_offset;     ///< The offset of the `MessageLog` pointer in the arguments.
  std::vector<ir::Traffic> traffic;  ///< By symbol.
};

/// A kernel's traced IR on one device, and the programs that were compiled from it.
struct TracedKernel {
  std::mutex mutex;
  std::optional<ir::Function> prepared;
  /// One program for each set of scalar parameters that are passed as tensors.
  std::map<std::vector<int>, Program> programs;
};

/// A kernel to compile ahead of its launch.
struct WantedKernel {
  KernelDef kernel;
  std::vector<std::string> tensors;  ///< The names of the arguments that will come as tensors.
};

/// Traces and compiles each kernel once. Each kernel has its own lock, so a thread waits only for
/// the kernel that it needs.
class KernelCache {
 public:
  /// How many binaries may stay loaded after their kernels are dropped. A program that rebuilds the
  /// same formula for every call then loads it only once. Unloading synchronizes the device, so
  /// this also lets one wait cover many binaries.
  static constexpr size_t most_unused_binaries = 64;

  KernelCache(Backend& backend, Pipeline pipeline, MessageCatalog& catalog)
      : backend_(backend),
        pipeline_(std::move(pipeline)),
        catalog_(catalog),
        disk_(DiskCache::default_folder(), DiskCache::default_max_bytes()) {}

  /// Traces the kernel on first use, so the result's `prepared` is set. Its programs stay loaded
  /// for as long as the result is held.
  std::shared_ptr<TracedKernel> trace(const KernelDef& kernel);
  const Program& compile(TracedKernel& kernel, const std::vector<int>& loaded_scalars);
  void compile(const WantedKernel& wanted);
  /// Removes duplicates.
  std::vector<WantedKernel> distinct(std::vector<WantedKernel> wanted);

  /// See `KernelTable::forget_dropped`.
  bool forget_dropped() { return table_.forget_dropped(); }
  /// If more than `most` binaries are unused, removes and returns all but the `most / 2` most
  /// recently used. The caller must hold them until submitted work has finished and its messages
  /// have been read.
  std::vector<std::shared_ptr<const Code>> take_unused(size_t most);

  CompileStats stats() const;

 private:
  std::shared_ptr<const Code> code_for(const ir::Function& lowered);
  std::unique_ptr<LoadedKernel> load(const KernelBuild& build,
                                     const std::optional<std::string>& disk_key);
  void count(int64_t CompileStats::* counter);

  Backend& backend_;
  Pipeline pipeline_;
  MessageCatalog& catalog_;
  DiskCache disk_;
  KernelTable table_;
  mutable std::mutex mutex_;  // Guards the map and the counts. Never held while compiling.
  /// The key is the digest of the build's identity, or a serial number if it has none.
  std::unordered_map<std::string, std::shared_ptr<Code>> binaries_;
  int64_t wanted_ = 0;
  CompileStats stats_;
  BusyClock clock_;
};

}  // namespace lanewise::runtime
