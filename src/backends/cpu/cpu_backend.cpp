#include "backends/cpu/cpu_backend.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/host.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/jit.h"
#include "backends/host_event.h"
#include "base/arithmetic.h"
#include "base/environment.h"
#include "base/fail.h"
#include "base/float_mode.h"
#include "base/hash.h"
#include "base/resources.h"
#include "base/thread_pool.h"
#include "codegen/llvm/module.h"

namespace lanewise::cpu {
namespace {

struct CpuKernel final : runtime::LoadedKernel {
  /// Clang's UBSan reads a type signature from the bytes before a called function. JIT code has
  /// none, and those bytes may be unmapped.
  template <class... Arguments>
#if defined(__clang__)
  [[clang::no_sanitize("function")]]
#endif
  void run(Arguments... arguments) const {
    reinterpret_cast<codegen::CpuEntry>(entry.get())(arguments...);
  }

  std::shared_ptr<void> entry;
  int saved_bytes = 0;
};

class CpuBuild final : public runtime::KernelBuild {
 public:
  CpuBuild(Jit& jit, codegen::Source source)
      : jit_(jit),
        source_(std::move(source)),
        symbol_(fmt::format("{}_{}", source_.entry, digest(source_.text))) {}

  std::optional<std::string> identity() const override { return jit_.identity() + "\n" + symbol_; }
  std::string compile() const override {
    return jit_.compile(source_.text, source_.entry, symbol_);
  }

  std::unique_ptr<runtime::LoadedKernel> load(const std::string& binary) const override {
    auto kernel = std::make_unique<CpuKernel>();
    kernel->entry = jit_.link(binary, symbol_, source_.entry);
    kernel->saved_bytes = source_.saved_bytes;
    return kernel;
  }

 private:
  Jit& jit_;
  codegen::Source source_;
  std::string symbol_;  // Unique, because all kernels are linked into one namespace.
};

int thread_count() {
  return static_cast<int>(environment_number("LANEWISE_THREADS", 1, 4096).value_or(usable_cores()));
}

class CpuBackend final : public runtime::Backend {
 public:
  explicit CpuBackend(Target target)
      : target_(std::move(target)),
        jit_(target_),
        pool_(thread_count()),
        workspaces_(pool_.size()) {
    target_.processors = pool_.size();
    description_ =
        fmt::format("{}, {} thread{}, {}-bit vectors, {}", processor_name(), pool_.size(),
                    pool_.size() == 1 ? "" : "s", 8 * target_.vector_bytes, jit_.version());
  }

  const std::string& description() const override { return description_; }
  const Target& target() const override { return target_; }
  int64_t total_memory() const override { return total_memory_; }

  void* allocate(size_t bytes) override { return heap_.allocate(static_cast<int64_t>(bytes)); }
  void free(void* memory) noexcept override { heap_.free(memory); }
  runtime::Pages* pages() override { return &heap_; }
  bool is_host_visible() const override { return true; }
  std::shared_ptr<void> staging(size_t bytes) override { return host_block(bytes); }

  std::unique_ptr<runtime::KernelBuild> start_build(const ir::Function& lowered) override {
    return std::make_unique<CpuBuild>(jit_, codegen::emit(lowered, target_));
  }

  void enqueue(const runtime::Work& work) override {
    if (work.commands.empty()) return;
    const DefaultFloatMode float_mode;
    for (const auto& command : work.commands) {
      std::visit([&](const auto& step) { run(step, work); }, command);
    }
  }

  std::unique_ptr<runtime::Event> record_event(bool /*timed*/) override {
    return std::make_unique<HostEvent>();
  }

  std::function<void()> make_replay(const runtime::Work& work) override {
    return [this, &work] { enqueue(work); };
  }

 private:
  std::shared_ptr<void> host_block(size_t bytes) const {
    void* block = static_cast<int64_t>(bytes) <= total_memory_ ? allocate_aligned(bytes) : nullptr;
    if (block == nullptr) fail(ErrorCode::out_of_memory, "cpu cannot allocate {} bytes", bytes);
    return {block, std::free};
  }

  void run(const runtime::Launch& launch, const runtime::Work& work) {
    const auto& kernel = static_cast<const CpuKernel&>(*launch.kernel);
    const int64_t shared_bytes = round_up(launch.shared_bytes, 64);
    if (const int64_t needed = shared_bytes + kernel.saved_bytes; needed > workspace_bytes_) {
      for (std::shared_ptr<void>& workspace : workspaces_) workspace = host_block(needed);
      workspace_bytes_ = needed;
    }
    const std::array<int32_t, 3>& groups = launch.groups;
    const auto run_groups = [&](int worker, int64_t first, int64_t last) {
      auto* workspace = static_cast<std::byte*>(workspaces_[worker].get());
      kernel.run(work.arguments.data() + launch.arguments_at, groups[0], groups[1], groups[2],
                 launch.threads, first, last, workspace, workspace + shared_bytes);
    };
    pool_.run(int64_t{groups[0]} * groups[1] * groups[2], std::ref(run_groups), work.is_brief);
  }

  void run(const runtime::Copy& copy, const runtime::Work& /*work*/) {
    split_bytes(copy.bytes, [&](size_t first, size_t count) {
      std::memcpy(static_cast<std::byte*>(copy.to) + first,
                  static_cast<const std::byte*>(copy.from) + first, count);
    });
  }

  void run(const runtime::Zero& zero, const runtime::Work& /*work*/) {
    split_bytes(zero.bytes, [&](size_t first, size_t count) {
      std::memset(static_cast<std::byte*>(zero.to) + first, 0, count);
    });
  }

  void run(const runtime::Discard& /*discard*/, const runtime::Work& /*work*/) {}

  void split_bytes(size_t bytes, const std::function<void(size_t, size_t)>& body) {
    constexpr int64_t piece = 256 << 10;  // Enough work to be worth waking a thread.
    pool_.run(ceil_div(static_cast<int64_t>(bytes), piece), [&](int, int64_t first, int64_t last) {
      body(first * piece, std::min<size_t>(last * piece, bytes) - first * piece);
    });
  }

  Target target_;
  Jit jit_;
  ThreadPool pool_;
  std::vector<std::shared_ptr<void>> workspaces_;  // One for each thread.
  int64_t workspace_bytes_ = 0;
  int64_t total_memory_ = usable_memory();
  TensorHeap heap_{memory_limit()};
  std::string description_;
};

}  // namespace

std::unique_ptr<runtime::Backend> open_backend(Target target) {
  // Another CPU target's vector width can be tested on this host, but not another architecture's
  // int8 dot-product instructions.
  const bool is_for_arm = target.byte_unit == ByteUnit::neon_dot;
  if (is_for_arm != (Target::named("cpu").byte_unit == ByteUnit::neon_dot))
    target.byte_unit = ByteUnit::none;
  return std::make_unique<CpuBackend>(std::move(target));
}

}  // namespace lanewise::cpu
