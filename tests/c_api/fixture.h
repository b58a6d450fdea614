#pragma once

#include <memory>
#include <vector>

#include <gmock/gmock.h>

#include <lanewise/c_api.h>

namespace lanewise {

using TensorHandle = std::unique_ptr<lanewise_tensor, decltype(&lanewise_tensor_release)>;

inline TensorHandle own(lanewise_tensor* tensor) { return {tensor, lanewise_tensor_release}; }

inline lanewise_layout layout_of(lanewise_dtype dtype, const std::vector<int64_t>& shape) {
  return {dtype, static_cast<int32_t>(shape.size()), shape.data()};
}

MATCHER(is_ok, "") {
  *result_listener << lanewise_last_error();
  return arg == LANEWISE_OK;
}

MATCHER_P(is_refused_with, words, "") {
  *result_listener << lanewise_last_error();
  return arg == LANEWISE_INVALID_ARGUMENT &&
         testing::Value(lanewise_last_error(), testing::HasSubstr(words));
}

/// The default device and a list of commands, by way of the C API alone.
class CApi : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_THAT(lanewise_device_open(nullptr, &device), is_ok());
    ASSERT_THAT(lanewise_commands_create(device, &commands), is_ok());
  }

  void TearDown() override {
    lanewise_device_release(device);
    lanewise_commands_release(commands);
  }

  template <class T>
  TensorHandle tensor_of(lanewise_dtype dtype, const std::vector<int64_t>& shape,
                         const std::vector<T>& values) const {
    lanewise_tensor* tensor = nullptr;
    EXPECT_THAT(lanewise_tensor_create(device, layout_of(dtype, shape), values.data(),
                                       values.size() * sizeof(T), &tensor),
                is_ok());
    return own(tensor);
  }

  TensorHandle floats(const std::vector<float>& values) const {
    return tensor_of(LANEWISE_F32, {static_cast<int64_t>(values.size())}, values);
  }

  lanewise_status record(const char* op, const std::vector<lanewise_argument>& arguments,
                         lanewise_tensor** results = nullptr, size_t count = 0) const {
    return lanewise_commands_record(commands, op, arguments.data(), arguments.size(), results,
                                    count);
  }

  TensorHandle result_of(const char* op, const std::vector<lanewise_argument>& arguments) const {
    lanewise_tensor* result = nullptr;
    EXPECT_THAT(record(op, arguments, &result, 1), is_ok());
    return own(result);
  }

  /// Submits first.
  template <class T = float>
  std::vector<T> read(const TensorHandle& tensor) const {
    EXPECT_THAT(lanewise_commands_submit(commands, nullptr), is_ok());
    std::vector<T> values(lanewise_tensor_bytes(tensor.get()) / sizeof(T));
    EXPECT_THAT(lanewise_tensor_read(tensor.get(), values.data(), values.size() * sizeof(T)),
                is_ok());
    return values;
  }

  lanewise_device* device = nullptr;
  lanewise_commands* commands = nullptr;
};

}  // namespace lanewise
