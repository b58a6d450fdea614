#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <lanewise/base/scalar.h>
#include <lanewise/ir/kernel_def.h>
#include <lanewise/runtime/device.h>
#include <lanewise/runtime/submission.h>
#include <lanewise/runtime/tensor.h>

namespace [[gnu::visibility("default")]] lanewise {

namespace runtime {
struct Recording;
}

/// The number of groups (CUDA's thread blocks) along each axis. An empty grid launches nothing.
struct Grid {
  std::array<int64_t, 3> groups;

  Grid(int64_t x = 1, int64_t y = 1, int64_t z = 1)  // NOLINT(google-explicit-constructor)
      : groups{x, y, z} {}

  /// For a kernel that loops over a `tiles::grid`: the number of groups that suits it best.
  static Grid automatic() { return {INT64_MIN}; }
  bool is_automatic() const { return groups == automatic().groups; }
};

struct LaunchShape {
  Grid groups;
  int threads = 0;       ///< Threads per group. Needed only if the kernel does not fix it.
  int shared_bytes = 0;  ///< The size of the kernel's dynamic shared array, if it has one.
};

/// A value for the kernel parameter of that name. It holds a pointer to its tensor, so construct it
/// in the call to `launch`. A scalar parameter takes a host number, or a one-element tensor that is
/// read when the kernel runs. An undefined tensor or an empty optional counts as no argument.
struct Argument {
  Argument(std::string_view parameter, const Tensor& value) : name(parameter), tensor(&value) {}
  Argument(std::string_view parameter, std::optional<Scalar> value)
      : name(parameter), scalar(value) {}

  std::string_view name;
  const Tensor* tensor = nullptr;
  std::optional<Scalar> scalar;
};

/// Hooks that make a `Commands` allocate from the caller, such as PyTorch's caching allocator. Each
/// must return a row-major tensor on the list's device. If a hook is unset, the device's own pool
/// is used.
struct Allocators {
  using Allocate = std::function<Tensor(DType, const Dims&)>;

  Allocate results;
  Allocate scratch;
};

/// An ordered list of launches and copies for one device. Nothing runs until `submit`. Each call
/// checks its arguments at once, and a refused call records nothing. One thread at a time may use
/// a `Commands`; any number of them may share a device.
class Commands {
 public:
  explicit Commands(Device device, Allocators allocators = {});
  Commands(Commands&& other) noexcept;
  Commands& operator=(Commands&& other) noexcept;
  ~Commands();

  const Device& device() const { return device_; }

  /// Records a launch, compiling the kernel on its first use. Throws `invalid_argument` if the
  /// shape or an argument breaks the kernel's launch contract, or if an output overlaps another
  /// argument.
  void launch(const KernelDef& kernel, const LaunchShape& shape,
              std::span<const Argument> arguments);
  void launch(const KernelDef& kernel, const LaunchShape& shape,
              std::initializer_list<Argument> arguments) {
    launch(kernel, shape, std::span(arguments.begin(), arguments.size()));
  }

  /// Records a copy between contiguous tensors of the same dtype and shape. The op `copy` takes
  /// any strides.
  void copy(const Tensor& from, const Tensor& to);

  /// Records the zeroing of a contiguous tensor.
  void zero(const Tensor& tensor);

  /// A new row-major tensor, for an op to write and return.
  Tensor allocate(DType dtype, const Dims& shape);

  /// Temporary memory for the launches that are recorded while the tensor is held. Once it is
  /// dropped, later launches in this list reuse the memory.
  Tensor scratch(DType dtype, const Dims& shape);

  /// Scratch that is all zeros when a launch starts, such as a split-K counter. It costs no memset,
  /// because each launch that uses it must set it back to zero.
  Tensor zeroed_scratch(DType dtype, const Dims& shape);

  /// Calls `record` as a transaction: if it throws, everything that it recorded is rolled back. An
  /// op with several launches is then refused as a whole. `record` must not submit the list.
  void all_or_nothing(const std::function<void()>& record);

  /// Calls `record` as a dry run to learn which kernels it launches, and compiles those in
  /// parallel. Everything that it recorded is rolled back. `record` must not submit the list.
  void compile_ahead(const std::function<void()>& record);

  /// Hands the list to the device and empties it, ready for more. Work runs in the order of
  /// submission. On the cpu and check devices it has finished when this returns, and the check
  /// device throws `kernel_fault` from here.
  Submission submit(SubmitOptions options = {});

  /// The kernel of each launch recorded so far.
  std::vector<KernelDef> kernels() const;

  /// Sets a tuning key, which overrides a choice that ops otherwise make from the sizes and the
  /// target. Keys are for tests and tuning, and change no result except for the order in which
  /// floats are added. Their names may change between releases.
  void set_tuning(std::string_view name, int64_t value);
  /// The override of that name, or `otherwise`.
  int64_t tuning(std::string_view name, int64_t otherwise) const;

  // For the library's own use.
  runtime::Recording& recording();

 private:
  friend class Graph;

  Device device_;
  Allocators allocators_;
  std::unique_ptr<runtime::Recording> recording_;
  std::vector<std::pair<std::string, int64_t>> tuning_;
};

}  // namespace lanewise
