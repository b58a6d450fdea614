#include "support/dry_device.h"

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "backends/host_event.h"
#include "runtime/device_state.h"

namespace lanewise {
namespace {

class DryBuild final : public runtime::KernelBuild {
 public:
  DryBuild(codegen::Source source, std::function<void(const codegen::Source&)> on_load)
      : source_(std::move(source)), on_load_(std::move(on_load)) {}

  std::optional<std::string> identity() const override { return source_.text; }
  bool is_stored() const override { return false; }
  std::string compile() const override { return ""; }
  std::unique_ptr<runtime::LoadedKernel> load(const std::string& /*binary*/) const override {
    on_load_(source_);
    return std::make_unique<runtime::LoadedKernel>();
  }

 private:
  codegen::Source source_;
  std::function<void(const codegen::Source&)> on_load_;
};

class DryBackend final : public runtime::Backend {
 public:
  DryBackend(std::string_view target, int processors) : target_(Target::named(target)) {
    target_.processors = processors;
  }

  const std::string& description() const override { return target_.name; }
  const Target& target() const override { return target_; }
  int64_t total_memory() const override { return int64_t{80} << 30; }
  std::optional<int64_t> free_memory() const override {
    const std::lock_guard lock(mutex_);
    return total_memory() - allocated_;
  }

  void* allocate(size_t bytes) override {
    const std::lock_guard lock(mutex_);
    if (allocated_ + static_cast<int64_t>(bytes) > total_memory()) return nullptr;
    void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    allocated_ += blocks_[memory] = static_cast<int64_t>(bytes);
    peak_ = std::max(peak_, allocated_);
    return memory;
  }

  void free(void* memory) noexcept override {
    const std::lock_guard lock(mutex_);
    const int64_t bytes = blocks_.extract(memory).mapped();
    allocated_ -= bytes;
    munmap(memory, bytes);
  }

  bool is_host_visible() const override { return false; }

  std::shared_ptr<void> staging(size_t bytes) override {
    const auto words = std::make_shared<std::vector<int32_t>>(bytes / sizeof(int32_t) + 1, 1);
    return {words, words->data()};
  }

  /// These are the limits of `cuTensorMapEncodeTiled`.
  void write_tensor_map(const runtime::BoxedTensor& tensor, std::byte* /*map*/) const override {
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data) % 16, 0);
    EXPECT_LE(tensor.shape.size(), 5);
    EXPECT_LE(tensor.box.rows, 256);
    for (int axis = 0; axis < tensor.shape.size(); ++axis) {
      EXPECT_TRUE(tensor.shape[axis] > 0 && tensor.shape[axis] <= int64_t{1} << 32);
      if (axis + 1 == tensor.shape.size() || tensor.shape[axis] == 1) continue;
      const int64_t stride = tensor.strides[axis] * size_of(tensor.dtype);
      EXPECT_TRUE(stride % 16 == 0 && stride < int64_t{1} << 40) << stride;
    }
  }

  std::unique_ptr<runtime::KernelBuild> start_build(const ir::Function& lowered) override {
    return std::make_unique<DryBuild>(codegen::emit(lowered, target_),
                                      [this](const codegen::Source& source) {
                                        const std::lock_guard lock(mutex_);
                                        sources_.push_back(source);
                                      });
  }

  void enqueue(const runtime::Work& /*work*/) override {}
  std::unique_ptr<runtime::Event> record_event(bool /*timed*/) override {
    return std::make_unique<HostEvent>();
  }
  std::function<void()> make_replay(const runtime::Work& /*work*/) override {
    return [] {};
  }

  std::vector<codegen::Source> sources() const {
    const std::lock_guard lock(mutex_);
    return sources_;
  }

  int64_t peak() const {
    const std::lock_guard lock(mutex_);
    return peak_;
  }

 private:
  Target target_;
  mutable std::mutex mutex_;
  std::map<void*, int64_t> blocks_;
  int64_t allocated_ = 0;
  int64_t peak_ = 0;
  std::vector<codegen::Source> sources_;
};

const DryBackend& backend_of(const Device& device) {
  return static_cast<const DryBackend&>(*device.state().backend);
}

}  // namespace

DryDevice::DryDevice(std::string_view target, int processors)
    : device_(std::make_shared<runtime::DeviceState>(
          "dry", std::make_unique<DryBackend>(target, processors))) {}

std::vector<codegen::Source> DryDevice::sources() const { return backend_of(device_).sources(); }

int64_t DryDevice::peak() const { return backend_of(device_).peak(); }

}  // namespace lanewise
