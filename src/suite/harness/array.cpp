#include "suite/harness/array.h"

#include <optional>
#include <string>

#include "suite/harness/parallel.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

std::shared_ptr<std::byte> allocate(int64_t bytes) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would zero gigabytes on one thread.
  const std::shared_ptr<std::byte[]> memory = std::make_unique_for_overwrite<std::byte[]>(bytes);
  return {memory, memory.get()};
}

std::string describe(DType dtype, uint64_t bits) {
  return fmt::format("{} ({:#0{}x})", Scalar::from_bits(dtype, bits), bits, 2 + 2 * size_of(dtype));
}

}  // namespace

Array::Array(DType dtype, const Dims& shape)
    : dtype_(dtype),
      shape_(shape),
      size_(shape.product()),
      width_(size_of(dtype)),
      data_(allocate(size_ * width_)) {}

Array::Array(DType dtype, const Dims& shape, const ElementBits& bits) : Array(dtype, shape) {
  in_parallel(size_, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) set(i, bits(i));
  });
}

Array Array::of(DType dtype, const std::vector<Scalar>& values) {
  return {dtype, {std::ssize(values)}, [&](int64_t i) { return bits_as(dtype, values[i]); }};
}

Array Array::viewed(DType dtype, const Dims& shape, int64_t offset) const {
  Array view = *this;
  view.dtype_ = dtype;
  view.shape_ = shape;
  view.size_ = shape.product();
  view.width_ = size_of(dtype);
  view.data_ = {data_, data() + offset};
  return view;
}

Lines::Lines(const Dims& shape, int axis) {
  if (axis < 0) axis += shape.size();
  length = shape[axis];
  count = shape.without(axis).product();
  for (int inner = axis + 1; inner < shape.size(); ++inner) step *= shape[inner];
}

int64_t broadcast_index(int64_t index, const Dims& to, const Dims& from) {
  int64_t result = 0;
  int64_t step = 1;
  for (int back = 1; back <= from.size(); ++back) {
    result += index % to.end()[-back] % from.end()[-back] * step;
    step *= from.end()[-back];
    index /= to.end()[-back];
  }
  return result;
}

uint64_t bits_as(DType dtype, Scalar value) {
  const std::optional<uint64_t> bits = value.bits_as(dtype);
  if (!bits) fail(ErrorCode::internal, "suite: {} does not fit in {}", value, dtype);
  return *bits;
}

void expect_element(std::string_view what, const Array& actual, int64_t index, uint64_t expected) {
  if (actual[index] == expected) return;
  mismatch("element {} of the {} is {}, but should be {}", index, what,
           describe(actual.dtype(), actual[index]), describe(actual.dtype(), expected));
}

void expect_elements(std::string_view what, const Array& actual, const ElementBits& expected) {
  in_parallel(actual.size(), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) expect_element(what, actual, i, expected(i));
  });
}

void expect_equal(std::string_view what, const Array& actual, const Array& expected) {
  if (actual.size() != expected.size()) {
    mismatch("the {} has {} elements, but should have {}", what, actual.size(), expected.size());
  }
  expect_elements(what, actual, [&](int64_t i) { return expected[i]; });
}

}  // namespace lanewise::suite
