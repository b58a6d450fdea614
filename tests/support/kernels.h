#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <numeric>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <lanewise/base/error.h>
#include <lanewise/dsl.h>
#include <lanewise/runtime/commands.h>

// Running small kernels from tests.

namespace lanewise {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Whether LANEWISE_TEST_FULL=1 asks for the exhaustive sweeps.
bool is_full_run();

/// Whether the default device does so in fact. Its target may only allow it.
bool flushes_denormals();

inline bool stores_binaries(const Device& device) {
  return !device.target().is_checked && device.name() != "metal";
}

using KernelFunction = std::function<void(Kernel&)>;

/// Launches once, on the device of the first argument, which must be a tensor.
void launch(const KernelFunction& function, const LaunchShape& shape,
            std::initializer_list<Argument> arguments);

/// The message of the error that `action` throws. The test fails if it has another code.
std::string error_of(ErrorCode code, const std::function<void()>& action);
inline std::string refusal_of(const std::function<void()>& action) {
  return error_of(ErrorCode::invalid_argument, action);
}

/// What `poisoned` puts in an i32.
inline constexpr int32_t poison = 0x5a5a5a5a;
/// A tensor in which every byte is 0x5a.
Tensor poisoned(DType dtype, const Dims& shape, const Device& device = Device::open_default());

template <class T>
Tensor upload(const std::vector<T>& values, const Device& device = Device::open_default()) {
  return Tensor::from(device, values);
}

/// first, first + 1 and so on.
template <class T = int32_t>
std::vector<T> counting(int64_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Seeded numbers from 0 to below `limit`.
std::vector<int32_t> random_below(int limit, int64_t count, uint32_t seed);

/// For tests of code that depends on the width of a CPU's vectors. They run on the default device
/// and, if that is the cpu, on each narrower target.
class OnEachTarget : public testing::TestWithParam<std::string> {
 public:
  static std::vector<std::string> targets();
  static std::string name_of_test(const testing::TestParamInfo<std::string>& test) {
    return test.param;
  }

 protected:
  void SetUp() override;
  static Device device();
};

}  // namespace lanewise
