#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ir/kernel_def.h>
#include <lanewise/ir/target.h>

namespace [[gnu::visibility("default")]] lanewise {

namespace runtime {
class DeviceState;
}

struct MemoryStats {
  int64_t in_use = 0;  ///< Bytes that tensors and scratch hold now.
  int64_t peak = 0;    ///< The most that `in_use` has been since `reset_peak_memory`.
  int64_t pooled = 0;  ///< Bytes kept for reuse.
  int64_t total = 0;   ///< The size of the device's memory, or a container's limit on it.
};

struct CompileStats {
  int64_t compiled = 0;   ///< Kernels that went through the compiler.
  int64_t from_disk = 0;  ///< Kernels that came from the disk cache.
  double seconds = 0;     ///< The time for both, including tracing. Parallel work counts once.
};

/// A processor with its memory and one in-order queue of work (a stream, on CUDA). Copies refer to
/// the same device, and any thread may use them.
class Device {
 public:
  /// Opens "cpu", "cuda", "cuda:N", "metal", "check" or "check:TARGET". Opening a device that is
  /// open gives the same one. Throws `unavailable`, with the reason and the remedy, if it is
  /// absent.
  static Device open(std::string_view name);

  /// The device that LANEWISE_DEVICE names, or else the fastest one present.
  static Device open_default();

  /// "cpu", "cuda:N", "metal" or "check:TARGET".
  const std::string& name() const;
  /// A human-readable description of the hardware and the compiler.
  const std::string& description() const;
  const Target& target() const;

  /// Waits for all submitted work. Throws `kernel_fault` if a kernel assertion failed in work that
  /// this thread submitted.
  void synchronize() const;

  /// Compiles kernels ahead of their first launch, in parallel.
  void compile(std::span<const KernelDef> kernels) const;
  CompileStats compile_stats() const;

  MemoryStats memory_stats() const;
  void reset_peak_memory() const;
  /// Gives pooled memory back to the system, and unloads the kernels that have been dropped.
  void trim_memory() const;

  bool operator==(const Device& other) const = default;

  // For the library's own use.
  explicit Device(std::shared_ptr<runtime::DeviceState> state) : state_(std::move(state)) {}
  runtime::DeviceState& state() const { return *state_; }

 private:
  std::shared_ptr<runtime::DeviceState> state_;
};

struct DeviceStatus {
  std::string name;
  bool available = false;
  std::string detail;  ///< The description, or why the device is absent and how to get it.
};

/// Every device, fastest first, and every back end that is absent.
std::vector<DeviceStatus> list_devices();

}  // namespace lanewise
