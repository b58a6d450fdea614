#include "backends/cuda/cuda_backend.h"

#include <cstdlib>

#include "backends/cuda/command_timer.h"
#include "backends/cuda/context.h"
#include "backends/cuda/nvrtc.h"
#include "backends/cuda/stream_writer.h"
#include "backends/cuda/streams.h"
#include "backends/cuda/tensor_map.h"
#include "base/fail.h"
#include "base/join.h"
#include "codegen/source.h"
#include "ir/analysis/interface.h"
#include "runtime/memory_pool.h"

namespace lanewise::cuda {
namespace {

/// Pinning memory takes longer than a copy from pageable memory, so it pays only for blocks that
/// are reused.
constexpr int64_t max_pinned_bytes = 256 << 20;

std::vector<int> offsets_to_pass(const ir::Function& lowered) {
  std::vector<int> offsets;
  if (lowered.signature.boxes.empty()) return offsets;
  for (const ir::Slot& slot : ir::interface_of(lowered).slots) offsets.push_back(slot.offset);
  return offsets;
}

class CudaBuild final : public runtime::KernelBuild {
 public:
  CudaBuild(const Context& context, const Nvrtc& nvrtc, const Target& target,
            const ir::Function& lowered)
      : context_(context),
        nvrtc_(nvrtc),
        target_(target),
        source_(codegen::emit(lowered, target)),
        offsets_(offsets_to_pass(lowered)) {}

  std::optional<std::string> identity() const override {
    return fmt::format("{} {} {}\n{}", nvrtc_.version(), target_.name, join(Nvrtc::options, " "),
                       source_.text);
  }

  std::string compile() const override {
    return nvrtc_.compile(source_.text, source_.entry, target_.name);
  }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary) const override {
    const Context::Scope scope(context_);
    const Driver& driver = context_.driver;
    auto kernel = std::make_unique<CudaKernel>();
    kernel->offsets = offsets_;
    Handle module = nullptr;
    driver.check(driver.load_module(&module, binary.data()), "loading a kernel");
    kernel->module = context_.own(module, driver.unload_module);
    driver.check(driver.get_function(&kernel->function, module, source_.entry.c_str()),
                 "loading a kernel");
    driver.check(driver.set_function_attribute(kernel->function, function_max_dynamic_shared_bytes,
                                               target_.max_shared_bytes),
                 "raising a kernel's shared memory");
    const auto attribute = [&](int which) {
      int value = 0;
      driver.check(driver.function_attribute(&value, which, kernel->function), "loading a kernel");
      return value;
    };
    kernel->used = {attribute(function_registers), attribute(function_local_bytes)};
    return kernel;
  }

 private:
  const Context& context_;
  const Nvrtc& nvrtc_;
  const Target& target_;
  codegen::Source source_;
  std::vector<int> offsets_;
};

class CudaEvent final : public runtime::Event {
 public:
  CudaEvent(const Context& context, Handle stream, bool timed)
      : context_(context), driver_(context.driver), event_(context.create_event(timed)) {
    const Context::Scope scope(context_);
    driver_.check(driver_.record_event(event_.get(), stream), "running submitted work");
  }

  void wait() const override {
    const Context::Scope scope(context_);
    driver_.check(driver_.synchronize_event(event_.get()), "running submitted work");
  }

  bool is_done() const override {
    const Context::Scope scope(context_);
    const Result result = driver_.query_event(event_.get());
    if (result != result_not_ready) driver_.check(result, "running submitted work");
    return result == 0;
  }

  double seconds_since(const Event& start) const override {
    float milliseconds = 0;
    Handle first = static_cast<const CudaEvent&>(start).event_.get();
    driver_.check(driver_.elapsed_milliseconds(&milliseconds, first, event_.get()), "timing work");
    return milliseconds * 1e-3;
  }

 private:
  Context context_;
  const Driver& driver_;
  std::shared_ptr<void> event_;
};

class CudaBackend final : public runtime::Backend {
 public:
  CudaBackend(const Driver& driver, int device, Nvrtc nvrtc, Target target, std::string description)
      : driver_(driver),
        context_(Context::primary(driver, device)),
        nvrtc_(std::move(nvrtc)),
        target_(std::move(target)),
        description_(std::move(description)),
        streams_(context_),
        pinned_({[this](size_t bytes) {
                   const Context::Scope scope(context_);
                   void* block = nullptr;
                   return driver_.allocate_pinned(&block, bytes, 0) == 0 ? block : nullptr;
                 },
                 [this](void* block) { context_.own(block, driver_.free_pinned); }},
                {.least_budget = runtime::MemoryPool::least_gpu_budget,
                 .most_idle = max_pinned_bytes,
                 .most_slack = max_pinned_bytes}) {
    driver.check(driver.device_memory(&total_memory_, device), "asking for the memory's size");
  }

  const std::string& description() const override { return description_; }
  const Target& target() const override { return target_; }
  int64_t total_memory() const override { return static_cast<int64_t>(total_memory_); }
  std::optional<int64_t> free_memory() const override {
    const Context::Scope scope(context_);
    size_t unused = 0;
    size_t total = 0;
    driver_.check(driver_.memory_info(&unused, &total), "asking for the free memory");
    return static_cast<int64_t>(unused);
  }
  bool is_host_visible() const override { return false; }

  void* allocate(size_t bytes) override {
    const Context::Scope scope(context_);
    void* memory = nullptr;
    const Result result = driver_.allocate(&memory, bytes);
    if (result == result_out_of_memory) return nullptr;
    driver_.check(result, "allocating memory");
    return memory;
  }

  void free(void* memory) noexcept override {
    streams_.drain();
    const Context::Scope scope(context_);
    driver_.free(memory);
  }

  std::shared_ptr<void> staging(size_t bytes) override {
    if (std::shared_ptr<void> block = take_pinned(bytes)) return block;
    void* block = std::malloc(bytes);
    if (block == nullptr) fail(ErrorCode::out_of_memory, "the host cannot stage {} bytes", bytes);
    return {block, std::free};
  }

  std::shared_ptr<void> mailbox(size_t bytes) override {
    std::shared_ptr<void> block = take_pinned(bytes);
    if (!block) fail(ErrorCode::out_of_memory, "the host cannot pin {} bytes", bytes);
    return block;
  }

  void write_tensor_map(const runtime::BoxedTensor& tensor, std::byte* map) const override {
    const Context::Scope scope(context_);
    cuda::write_tensor_map(driver_, tensor, map);
  }

  std::unique_ptr<runtime::KernelBuild> start_build(const ir::Function& lowered) override {
    return std::make_unique<CudaBuild>(context_, nvrtc_, target_, lowered);
  }

  runtime::Streams* streams() override { return &streams_; }

  void enqueue(const runtime::Work& work) override {
    const Context::Scope scope(context_);
    write_to_stream(driver_, streams_.current(), work);
  }

  std::unique_ptr<runtime::Event> record_event(bool timed) override {
    return std::make_unique<CudaEvent>(context_, streams_.own(), timed);
  }

  std::vector<runtime::Interval> run_timed(const runtime::Work& work) override {
    const Context::Scope scope(context_);
    if (!timer_) timer_.emplace(context_, nvrtc_, target_.name, mailbox(sizeof(uint32_t)));
    return timer_->run(streams_.current(), work);
  }

  std::function<void()> make_replay(const runtime::Work& work) override {
    const Context::Scope scope(context_);
    const std::shared_ptr<void> graph = capture(work);
    Handle executable = nullptr;
    driver_.check(driver_.instantiate_graph(&executable, graph.get(), 0), "building a graph");
    return [this, owned = context_.own(executable, driver_.destroy_executable)] {
      const Context::Scope launch_scope(context_);
      driver_.check(driver_.launch_graph(owned.get(), streams_.current()), "replaying a graph");
    };
  }

 private:
  /// Null if there is none.
  std::shared_ptr<void> take_pinned(size_t bytes) {
    const auto size = static_cast<int64_t>(bytes);
    if (size > max_pinned_bytes) return nullptr;
    const runtime::MemoryPool::Block block = pinned_.take(size);
    if (block.data == nullptr) return nullptr;
    return {block.data, [this, block](void*) { pinned_.give_back(block); }};
  }

  /// Records on a stream of its own, so that other threads can go on submitting.
  std::shared_ptr<void> capture(const runtime::Work& work) const {
    const std::shared_ptr<void> stream = context_.create_stream();
    driver_.check(driver_.begin_capture(stream.get(), capture_relaxed), "recording a graph");
    Handle graph = nullptr;
    try {
      write_to_capture(driver_, stream.get(), work);
    } catch (const Error&) {
      if (driver_.end_capture(stream.get(), &graph) == 0) driver_.destroy_graph(graph);
      throw;
    }
    driver_.check(driver_.end_capture(stream.get(), &graph), "recording a graph");
    return context_.own(graph, driver_.destroy_graph);
  }

  const Driver& driver_;
  Context context_;
  Nvrtc nvrtc_;
  Target target_;
  std::string description_;
  size_t total_memory_ = 0;
  CudaStreams streams_;
  runtime::MemoryPool pinned_;
  std::optional<CommandTimer> timer_;  // The queue's lock guards it.
};

}  // namespace

int device_count() {
  try {
    int count = 0;
    Driver::get().device_count(&count);
    return count;
  } catch (const Error&) {
    return 0;
  }
}

std::unique_ptr<runtime::Backend> open_backend(int ordinal) {
  const Driver& driver = Driver::get();
  int device = 0;
  if (driver.device_get(&device, ordinal) != 0) {
    fail(ErrorCode::unavailable, "there is no cuda:{}; the driver shows {} GPUs", ordinal,
         device_count());
  }
  const auto attribute = [&](int which) {
    int value = 0;
    driver.check(driver.device_attribute(&value, which, device), "asking about the GPU");
    return value;
  };
  std::array<char, 256> name{};
  driver.check(driver.device_name(name.data(), name.size(), device), "asking about the GPU");
  const int major = attribute(attribute_capability_major);
  const int minor = attribute(attribute_capability_minor);
  const int driver_major = driver.version / 1000;
  if (major < 8 || driver_major < 12) {
    fail(ErrorCode::unavailable,
         "{} has compute capability {}.{} and a driver for CUDA {}; the cuda device needs 8.0 and "
         "12",
         name.data(), major, minor, driver_major);
  }
  const int architecture = 10 * major + minor;
  Nvrtc nvrtc = Nvrtc::find({driver_major, architecture});
  Target target =
      Target::named(fmt::format("sm_{}{}", architecture, architecture == 90 ? "a" : ""));
  target.processors = attribute(attribute_multiprocessors);
  target.max_shared_bytes = attribute(attribute_max_shared_bytes);
  std::string description = fmt::format("{}, {}, {} multiprocessors, {}", name.data(), target.name,
                                        target.processors, nvrtc.version());
  return std::make_unique<CudaBackend>(driver, device, std::move(nvrtc), std::move(target),
                                       std::move(description));
}

}  // namespace lanewise::cuda
