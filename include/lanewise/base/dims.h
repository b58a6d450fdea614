#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] lanewise {

/// A shape, a list of strides or a list of axes. It allocates only above six entries.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  Dims(const std::vector<int64_t>& values)  // NOLINT(google-explicit-constructor)
      : Dims(std::span(values)) {}
  explicit Dims(std::span<const int64_t> values) {
    for (const int64_t value : values) push_back(value);
  }

  int size() const { return many_.empty() ? count_ : static_cast<int>(many_.size()); }
  bool empty() const { return size() == 0; }

  int64_t* begin() { return many_.empty() ? few_.data() : many_.data(); }
  const int64_t* begin() const { return many_.empty() ? few_.data() : many_.data(); }
  int64_t* end() { return begin() + size(); }
  const int64_t* end() const { return begin() + size(); }

  int64_t& operator[](int index) { return begin()[index]; }
  int64_t operator[](int index) const { return begin()[index]; }
  int64_t& back() { return end()[-1]; }
  int64_t back() const { return end()[-1]; }

  void push_back(int64_t value) {
    if (many_.empty() && count_ < inline_capacity) {
      few_[count_++] = value;
    } else {
      push_back_on_heap(value);
    }
  }

  /// A copy that lacks the entry at `index`.
  Dims without(int index) const;

  /// The product of the entries: 1 if there are none.
  int64_t product() const;

  /// As in "[2, 3]".
  std::string to_string() const;

  bool operator==(const Dims& other) const;

 private:
  static constexpr int inline_capacity = 6;

  void push_back_on_heap(int64_t value);

  std::array<int64_t, inline_capacity> few_{};
  std::vector<int64_t> many_;  // Holds all the entries, or none.
  int count_ = 0;
};

}  // namespace lanewise
