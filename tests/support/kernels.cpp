#include "support/kernels.h"

#include <algorithm>
#include <map>
#include <random>

#include "backends/cpu/cpu_backend.h"
#include "base/environment.h"
#include "runtime/device_state.h"

namespace lanewise {

bool is_full_run() { return environment("LANEWISE_TEST_FULL") == "1"; }

void launch(const KernelFunction& function, const LaunchShape& shape,
            std::initializer_list<Argument> arguments) {
  Commands commands(arguments.begin()->tensor->device());
  commands.launch(define_kernel("test", function), shape, arguments);
  commands.submit().wait();
}

std::string error_of(ErrorCode code, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  return "nothing was thrown";
}

bool flushes_denormals() {
  if (Device::open_default().target().keeps_denormals) return false;
  const Tensor x = upload<float>({1e-40F});
  const auto doubling = [](Kernel& k) {
    const View cell = k.inout("x", f32);
    cell.store(0, cell.load(0) * 2);
  };
  launch(doubling, {.groups = 1, .threads = 1}, {{"x", x}});
  return x.item<float>() == 0;
}

Tensor poisoned(DType dtype, const Dims& shape, const Device& device) {
  const std::vector<std::byte> bytes(shape.product() * size_of(dtype), std::byte{0x5a});
  return Tensor::from_bytes(device, dtype, shape, bytes);
}

std::vector<int32_t> random_below(int limit, int64_t count, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<int32_t> values(count);
  for (int32_t& value : values) value = static_cast<int32_t>(random() % limit);
  return values;
}

std::vector<std::string> OnEachTarget::targets() {
  std::vector<std::string> names{"default"};
  for (const char* name : {"avx2", "neon"}) {
    if (Target::named(name).vector_bytes < Target::named("cpu").vector_bytes) {
      names.emplace_back(name);
    }
  }
  return names;
}

void OnEachTarget::SetUp() {
  if (GetParam() != "default" && Device::open_default().name() != "cpu") {
    GTEST_SKIP() << "the narrower CPU targets are tested when the device is the cpu";
  }
}

Device OnEachTarget::device() {
  const std::string& name = GetParam();
  if (name == "default") return Device::open_default();
  static std::map<std::string, Device> opened;
  if (!opened.contains(name)) {
    opened.emplace(
        name, std::make_shared<runtime::DeviceState>(name, cpu::open_backend(Target::named(name))));
  }
  return opened.at(name);
}

}  // namespace lanewise
