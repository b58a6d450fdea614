#include <algorithm>
#include <utility>

#include <lanewise/runtime/commands.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "runtime/binding.h"
#include "runtime/device_state.h"
#include "runtime/layout.h"
#include "runtime/recording.h"

namespace lanewise {
namespace {

using runtime::Buffer;

constexpr int scratch_alignment = 64;  // Back ends guarantee this, and op plans rely on it.

void check_contiguous(const char* call, const char* name, const Tensor& tensor,
                      const Device& device) {
  if (tensor.device() != device) {
    refuse("{}: '{}' is on {}, but the commands are for {}; Tensor::to moves between devices", call,
           name, tensor.device().name(), device.name());
  }
  if (!tensor.is_contiguous()) {
    refuse("{}: '{}' has the shape {} with strides {}, but must be contiguous", call, name,
           tensor.shape(), tensor.strides());
  }
}

void check_writable(const char* call, const char* name, const Tensor& tensor) {
  if (tensor.is_read_only()) refuse("{}: '{}' is written, but it is read-only", call, name);
}

std::vector<std::string> names_of_tensors(std::span<const Argument> arguments) {
  std::vector<std::string> names;
  for (const Argument& argument : arguments) {
    if (argument.tensor != nullptr && argument.tensor->defined()) names.emplace_back(argument.name);
  }
  return names;
}

Tensor take_from(const Allocators::Allocate& allocate, const Device& device, DType dtype,
                 const Dims& shape) {
  runtime::checked_bytes("Allocators", dtype, shape);
  Tensor tensor = allocate(dtype, shape);
  if (!tensor.defined() || tensor.device() != device || tensor.dtype() != dtype ||
      tensor.shape() != shape || !tensor.is_contiguous() || tensor.is_read_only()) {
    refuse(
        "an allocator was asked for a writable, contiguous {} of shape {} on {}, but gave another",
        dtype, shape, device.name());
  }
  return tensor;
}

/// Reuses the list's smallest free scratch block that is from `pool` and large enough, or else
/// calls `make`. A null `pool` stands for the caller's allocator.
Tensor take_scratch(runtime::Recording& recording, const runtime::MemoryPool* pool, DType dtype,
                    const Dims& shape,
                    const std::function<std::shared_ptr<Buffer>(int64_t bytes)>& make) {
  const int64_t bytes = runtime::checked_bytes("Commands::scratch", dtype, shape);
  std::shared_ptr<Buffer>* best = nullptr;
  for (std::shared_ptr<Buffer>& block : recording.scratch) {
    const bool serves = block.use_count() == 1 && block->pool() == pool && block->bytes() >= bytes;
    if (serves && (best == nullptr || block->bytes() < (*best)->bytes())) best = &block;
  }
  if (best == nullptr) best = &recording.scratch.emplace_back(make(bytes));
  return {*best, dtype, shape};
}

Tensor pooled_scratch(const Device& device, runtime::Recording& recording,
                      runtime::MemoryPool& pool, DType dtype, const Dims& shape) {
  return take_scratch(recording, &pool, dtype, shape,
                      [&](int64_t bytes) { return std::make_shared<Buffer>(device, pool, bytes); });
}

Tensor lent_scratch(const Device& device, runtime::Recording& recording,
                    const Allocators::Allocate& allocate, DType dtype, const Dims& shape) {
  return take_scratch(recording, nullptr, dtype, shape, [&](int64_t bytes) {
    const Tensor block = take_from(allocate, device, u8, {bytes});
    if (reinterpret_cast<uintptr_t>(block.data()) % scratch_alignment != 0) {
      refuse("an allocator gave scratch that is not aligned to {} bytes", scratch_alignment);
    }
    return std::make_shared<Buffer>(block, bytes);
  });
}

}  // namespace

Commands::Commands(Device device, Allocators allocators)
    : device_(std::move(device)), allocators_(std::move(allocators)) {}
Commands::Commands(Commands&& other) noexcept = default;
Commands& Commands::operator=(Commands&& other) noexcept = default;
Commands::~Commands() = default;

runtime::Recording& Commands::recording() {
  if (!recording_) recording_ = std::make_unique<runtime::Recording>();
  return *recording_;
}

void Commands::launch(const KernelDef& kernel, const LaunchShape& shape,
                      std::span<const Argument> arguments) {
  if (recording_ && recording_->wanted != nullptr)
    return recording_->wanted->push_back({kernel, names_of_tensors(arguments)});
  runtime::KernelCache& cache = device_.state().kernels;
  std::shared_ptr<runtime::TracedKernel> traced = cache.trace(kernel);
  const ir::Signature& signature = traced->prepared->signature;
  const runtime::Binding binding(device_, signature, shape, arguments);
  const auto [x, y, z] = binding.grid().groups;
  if (x == 0 || y == 0 || z == 0) return;
  const runtime::Program& program = *device_.state().with_room_for(
      [&] { return &cache.compile(*traced, binding.loaded_scalars()); });

  runtime::Recording& list = recording();
  runtime::Launch launch{
      .kernel = program.code->loaded.get(),
      .groups = {static_cast<int32_t>(x), static_cast<int32_t>(y), static_cast<int32_t>(z)},
      .threads = binding.threads(),
      .shared_bytes = program.shared_bytes + shape.shared_bytes,
      .arguments_at = list.work.arguments.size(),
      .argument_bytes = static_cast<size_t>(program.interface.argument_bytes),
      .cluster_size = signature.cluster_size};
  list.work.arguments.resize(launch.arguments_at + round_up(program.interface.argument_bytes, 8));
  binding.pack(program.interface, list.work.arguments.data() + launch.arguments_at);
  launch.starts_early = list.chain.add(list.work.commands.size(), program.interface, binding);
  if (program.log_offset) list.log_slots.push_back(launch.arguments_at + *program.log_offset);
  if (device_.state().backend->needs_views()) launch.views = binding.views();
  list.work.commands.emplace_back(std::move(launch));
  list.kernels.push_back({kernel, std::move(traced), &program.interface,
                          runtime::cost_of(signature, program.traffic, binding)});
  for (size_t symbol = 0; symbol < signature.symbols.size(); ++symbol) {
    if (const Tensor* tensor = binding.tensor(symbol)) {
      list.note_use(tensor->buffer(), program.interface.usage[symbol].is_written);
    }
  }
}

void Commands::copy(const Tensor& from, const Tensor& to) {
  check_contiguous("Commands::copy", "from", from, device_);
  check_contiguous("Commands::copy", "to", to, device_);
  check_writable("Commands::copy", "to", to);
  if (from.dtype() != to.dtype() || from.shape() != to.shape()) {
    refuse("Commands::copy: 'from' is {} of shape {}, but 'to' is {} of shape {}", from.dtype(),
           from.shape(), to.dtype(), to.shape());
  }
  if (runtime::overlap(from, to)) refuse("Commands::copy: 'from' and 'to' overlap in memory");
  if (to.size() == 0) return;
  runtime::Recording& list = recording();
  const auto bytes = static_cast<size_t>(to.size_bytes());
  list.work.commands.emplace_back(runtime::Copy{to.data(), from.data(), bytes});
  list.note_use(from.buffer(), false);
  list.note_use(to.buffer(), true);
}

void Commands::zero(const Tensor& tensor) {
  check_contiguous("Commands::zero", "tensor", tensor, device_);
  check_writable("Commands::zero", "tensor", tensor);
  if (tensor.size() == 0) return;
  const auto bytes = static_cast<size_t>(tensor.size_bytes());
  recording().work.commands.emplace_back(runtime::Zero{tensor.data(), bytes});
  recording().note_use(tensor.buffer(), true);
}

Tensor Commands::allocate(DType dtype, const Dims& shape) {
  return allocators_.results ? take_from(allocators_.results, device_, dtype, shape)
                             : Tensor::empty(device_, dtype, shape);
}

Tensor Commands::scratch(DType dtype, const Dims& shape) {
  Tensor tensor = allocators_.scratch
                      ? lent_scratch(device_, recording(), allocators_.scratch, dtype, shape)
                      : pooled_scratch(device_, recording(), device_.state().memory, dtype, shape);
  if (device_.target().is_checked) {
    recording().work.commands.emplace_back(
        runtime::Discard{tensor.data(), static_cast<size_t>(tensor.size_bytes())});
  }
  return tensor;
}

Tensor Commands::zeroed_scratch(DType dtype, const Dims& shape) {
  return pooled_scratch(device_, recording(), device_.state().zeroed_memory, dtype, shape);
}

void Commands::all_or_nothing(const std::function<void()>& record) {
  const runtime::Recording::Mark start = recording().mark();
  try {
    record();
  } catch (...) {
    recording().take_back_to(start);
    throw;
  }
}

void Commands::compile_ahead(const std::function<void()>& record) {
  runtime::Recording& list = recording();
  std::vector<runtime::WantedKernel> wanted;
  const runtime::Recording::Mark start = list.mark();
  std::vector<runtime::WantedKernel>* const outer = std::exchange(list.wanted, &wanted);
  const auto take_back = [&] {
    list.wanted = outer;
    list.take_back_to(start);
  };
  try {
    record();
  } catch (...) {
    take_back();
    throw;
  }
  take_back();
  device_.state().compile_in_parallel(std::move(wanted));
}

Submission Commands::submit(SubmitOptions options) {
  runtime::DeviceState& state = device_.state();
  runtime::Recording& list = recording();
  if (state.is_captured(options)) {
    state.captures.add(*options.stream, std::move(recording_));
    return state.queue.submit(device_, {}, nullptr, [] {});
  }
  try {
    state.unload_dropped_kernels();
    std::shared_ptr<runtime::MessageLog> log;
    if (list.needs_log()) {
      log = state.with_room_for([&] { return state.queue.log_of_this_thread(); });
      list.write_log_address(*log, list.work);
    }
    const auto enqueue = [&] {
      list.enqueue_by(state, options.stream, [&] { state.backend->enqueue(list.work); });
    };
    Submission submission = state.queue.submit(device_, options, log, std::ref(enqueue));
    list.note_enqueued();
    list.clear();
    return submission;
  } catch (...) {
    list.clear();  // Part of it may have run, and must not run again.
    throw;
  }
}

std::vector<KernelDef> Commands::kernels() const {
  std::vector<KernelDef> kernels;
  if (!recording_) return kernels;
  for (const auto& launched : recording_->kernels) kernels.push_back(launched.kernel);
  return kernels;
}

void Commands::set_tuning(std::string_view name, int64_t value) {
  std::erase_if(tuning_, [&](const auto& entry) { return entry.first == name; });
  tuning_.emplace_back(name, value);
}

int64_t Commands::tuning(std::string_view name, int64_t otherwise) const {
  for (const auto& [key, value] : tuning_) {
    if (key == name) return value;
  }
  return otherwise;
}

}  // namespace lanewise
