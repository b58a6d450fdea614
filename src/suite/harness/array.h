#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include <lanewise/base/dims.h>
#include <lanewise/base/dtype.h>
#include <lanewise/base/scalar.h>

namespace lanewise::suite {

/// The bits of the element at each row-major index.
using ElementBits = std::function<uint64_t(int64_t index)>;

/// A row-major host array whose elements are handled as zero-extended bits, so that one reference
/// serves every dtype. Copies share the memory.
class Array {
 public:
  /// With unspecified contents.
  Array(DType dtype, const Dims& shape);
  Array(DType dtype, const Dims& shape, const ElementBits& bits);

  static Array of(DType dtype, const std::vector<Scalar>& values);

  /// The bytes from `offset` on, seen as another array.
  Array viewed(DType dtype, const Dims& shape, int64_t offset = 0) const;

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  int64_t size() const { return size_; }
  std::byte* data() const { return data_.get(); }

  uint64_t operator[](int64_t index) const {
    switch (width_) {
      case 1: return load<uint8_t>(index);
      case 2: return load<uint16_t>(index);
      case 4: return load<uint32_t>(index);
      default: return load<uint64_t>(index);
    }
  }

  void set(int64_t index, uint64_t bits) {
    switch (width_) {
      case 1: return store<uint8_t>(index, bits);
      case 2: return store<uint16_t>(index, bits);
      case 4: return store<uint32_t>(index, bits);
      default: return store<uint64_t>(index, bits);
    }
  }

  double number(int64_t index) const {
    return Scalar::from_bits(dtype_, (*this)[index]).to_double();
  }

 private:
  template <class Word>
  Word load(int64_t index) const {
    Word word;
    std::memcpy(&word, data() + index * sizeof word, sizeof word);
    return word;
  }

  template <class Word>
  void store(int64_t index, uint64_t bits) {
    const auto word = static_cast<Word>(bits);
    std::memcpy(data() + index * sizeof word, &word, sizeof word);
  }

  DType dtype_;
  Dims shape_;
  int64_t size_;
  int width_;
  std::shared_ptr<std::byte> data_;
};

/// The lines of a row-major array along one axis, numbered as the other axes count.
struct Lines {
  Lines(const Dims& shape, int axis);

  int64_t first(int64_t line) const { return line / step * length * step + line % step; }

  int64_t count = 1;
  int64_t length = 1;
  int64_t step = 1;
};

/// The index in an array of `from` of the element that broadcasts to `index` in one of `to`.
int64_t broadcast_index(int64_t index, const Dims& to, const Dims& from);

/// The bits of `value` as `dtype`. Throws if it does not fit.
uint64_t bits_as(DType dtype, Scalar value);

/// Each throws a `Mismatch` that names the first element of `what` whose bits differ.
void expect_element(std::string_view what, const Array& actual, int64_t index, uint64_t expected);
void expect_elements(std::string_view what, const Array& actual, const ElementBits& expected);
void expect_equal(std::string_view what, const Array& actual, const Array& expected);

}  // namespace lanewise::suite
