#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <lanewise/base/dims.h>
#include <lanewise/ir/target.h>

#include "ir/function.h"

namespace lanewise::runtime {

/// What the compiler gave each thread of a kernel.
struct ThreadResources {
  int registers = 0;
  int spilled_bytes = 0;
};

/// A loaded kernel, opaque to all but the back end that made it. Destroying it unloads the code, so
/// the runtime does that only when no submitted work can be running it.
class LoadedKernel {
 public:
  virtual ~LoadedKernel() = default;

  /// Empty if the back end cannot tell.
  virtual std::optional<ThreadResources> resources() const { return std::nullopt; }
};

/// The steps that compile one kernel's IR and load it onto the device.
class KernelBuild {
 public:
  virtual ~KernelBuild() = default;

  /// The cache key: everything that the binary depends on (source, options, target and compiler).
  /// Empty if the kernel must be neither shared nor cached on disk.
  virtual std::optional<std::string> identity() const = 0;
  /// Whether the binary goes into the disk cache. It is false if the system has a cache of its own,
  /// as Metal does, and `load` then compiles too.
  virtual bool is_stored() const { return true; }
  virtual std::string compile() const = 0;
  /// Loads a binary that `compile` returned, in this process or an earlier one.
  virtual std::unique_ptr<LoadedKernel> load(const std::string& binary) const = 0;
};

/// A tensor argument's layout, for back ends that need more than the packed kernel arguments.
struct BoundView {
  int symbol = 0;
  Dims shape;
  Dims strides;
  bool is_zeroed_scratch = false;
};

struct BoxedTensor {
  void* data = nullptr;
  DType dtype = f32;
  Dims shape;
  Dims strides;
  ir::Box box;
};

struct Launch {
  const LoadedKernel* kernel = nullptr;
  std::array<int32_t, 3> groups{};
  int threads = 0;
  int shared_bytes = 0;  ///< Static and dynamic together.
  /// The offset of this launch's packed arguments in `Work::arguments`. Arguments differ in size.
  size_t arguments_at = 0;
  size_t argument_bytes = 0;
  int cluster_size = 1;  ///< Groups along x that are scheduled together.
  /// Whether to use programmatic dependent launch (PDL). The kernel may then start before the
  /// previous one ends, and waits for it itself.
  bool starts_early = false;
  std::vector<BoundView> views;  ///< Only for a back end that `needs_views`.
};

struct Copy {
  void* to;
  const void* from;
  size_t bytes;
};

struct Zero {
  void* to;
  size_t bytes;
};

/// Marks memory as uninitialized from here on. It is recorded only for a target that `is_checked`.
struct Discard {
  void* memory;
  size_t bytes;
};

struct Work {
  std::vector<std::variant<Launch, Copy, Zero, Discard>> commands;
  std::vector<std::byte> arguments;
  /// Whether the work is so small that the CPU back end should run it on the calling thread.
  /// Handing part of it to a worker would take longer.
  bool is_brief = false;
};

/// When one command ran, and how long the device took for it.
struct Interval {
  std::chrono::steady_clock::time_point start;
  double seconds = 0;
};

/// A point in the device's queue, like a CUDA event.
class Event {
 public:
  virtual ~Event() = default;
  virtual void wait() const = 0;
  virtual bool is_done() const = 0;
  /// Both events must have been recorded as timed, and be done.
  virtual double seconds_since(const Event& start) const = 0;
};

/// How work on a caller's stream is ordered with the device's queue. In every mode, later work in
/// the queue waits for it. Only with `after_queue` does the stream also wait for the queue.
enum class Ordering : uint8_t {
  after_queue,  ///< The stream first waits for the queue.
  independent,
  /// Like `independent`, but nobody holds the work's `Submission`. The back end may therefore
  /// record its event late, and the queue may then wait for more of the stream than this work.
  unobserved,
};

/// Runs work on CUDA streams that the caller owns.
class Streams {
 public:
  virtual ~Streams() = default;

  /// Whether the stream is capturing a CUDA graph instead of running its work.
  virtual bool is_capturing(void* stream) const = 0;
  /// Calls `enqueue`, and sends whatever it enqueues to `stream` instead of the device's queue. The
  /// caller must hold the queue's lock.
  virtual void divert(void* stream, Ordering ordering, const std::function<void()>& enqueue) = 0;
  /// Adds `work` to the graph that the stream is capturing. `token` is released, on any thread,
  /// once that graph is destroyed.
  virtual void capture(void* stream, const Work& work, std::shared_ptr<void> token) = 0;
  /// Waits for every stream of the device.
  virtual void synchronize_all() const = 0;
};

/// A page allocator like `mmap`: any range of pages can be unmapped, however it was mapped. Only a
/// device that never has work in flight, such as the CPU, may offer one.
class Pages {
 public:
  virtual ~Pages() = default;

  /// The page size. Every size and address below is a multiple of it.
  virtual int64_t page_bytes() const = 0;
  /// Null if memory is short.
  virtual void* map(int64_t bytes) = 0;
  virtual void unmap(void* start, int64_t bytes) noexcept = 0;
};

/// The interface that each kind of device implements. The runtime calls the queue functions under
/// one lock. Any thread may call the others at any time.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const std::string& description() const = 0;
  virtual const Target& target() const = 0;
  virtual int64_t total_memory() const = 0;
  /// The bytes that no program uses, if the device can tell.
  virtual std::optional<int64_t> free_memory() const { return std::nullopt; }

  /// Aligned to at least 64 bytes. Null if memory is short.
  virtual void* allocate(size_t bytes) = 0;
  /// Queued work may still be using the memory.
  virtual void free(void* memory) noexcept = 0;
  /// A page allocator over the same memory, for large blocks. Null if the device has none.
  virtual Pages* pages() { return nullptr; }
  /// Registers external memory with the device, for as long as the result is held.
  virtual std::shared_ptr<void> adopt(void* /*memory*/, size_t /*bytes*/) { return nullptr; }
  /// Whether the host can use the device's addresses.
  virtual bool is_host_visible() const = 0;
  /// A host staging buffer for one end of a `Copy`. On CUDA it is pinned if possible.
  virtual std::shared_ptr<void> staging(size_t bytes) = 0;
  /// A small buffer that the host and kernels both access, at the same address.
  virtual std::shared_ptr<void> mailbox(size_t bytes) { return staging(bytes); }

  /// Writes the TMA descriptor (`CUtensorMap`) of `ir::tensor_map_bytes` through which a kernel
  /// copies tiles of the tensor. A device that needs no descriptor writes nothing.
  virtual void write_tensor_map(const BoxedTensor& /*tensor*/, std::byte* /*map*/) const {}

  virtual std::unique_ptr<KernelBuild> start_build(const ir::Function& lowered) = 0;

  virtual bool needs_views() const { return target().is_checked; }

  /// Null if the device cannot run work on a caller's stream.
  virtual Streams* streams() { return nullptr; }

  // The queue.

  virtual void enqueue(const Work& work) = 0;
  virtual std::unique_ptr<Event> record_event(bool timed) = 0;
  /// Runs the commands with no overlap between them, waits, and returns an interval for each.
  virtual std::vector<Interval> run_timed(const Work& work);

  /// A function that enqueues the work as cheaply as the device allows. `work` must outlive it.
  virtual std::function<void()> make_replay(const Work& work) = 0;
};

}  // namespace lanewise::runtime
