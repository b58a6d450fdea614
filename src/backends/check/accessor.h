#pragma once

#include <cstdint>
#include <string>

#include "backends/check/state.h"

namespace lanewise::check {

/// The array that a load, a store or an atomic names, with the checks that all of them need.
/// `element` counts the elements of the value that moves, from the lane's index on.
class Accessor {
 public:
  /// Reports an index that is unspecified in one of `active`.
  Accessor(const Step& step, DType moved, Lanes active);

  const ir::Symbol& symbol() const { return symbol_; }
  int64_t index_of(int lane, int element) const {
    return signed_operand(0, lane) + int64_t{element} * covered_;
  }
  std::byte* address_of(int lane, int element) const {
    return array_.data + byte_offset(lane, element);
  }

  /// Reports it unless the elements from `first` to `last` are in bounds, and the index aligned.
  void check_place(int lane, int first, int last) const;
  /// Enters the access in the history, and reports a race.
  void note(int lane, int element, bool writes) const;

  uint64_t read(int lane, int element) const;
  Taint taint_of(int lane, int element) const;
  void write(int lane, int element, uint64_t bits, Taint taint) const;

 private:
  int64_t signed_operand(size_t i, int lane) const;
  int64_t byte_offset(int lane, int element) const {
    return (index_of(lane, element) + step_.thread(lane) * array_.thread_stride) * element_size_;
  }
  bool is_in_bounds(int lane, int element) const;
  /// As in "tile[3, 17]".
  std::string element_name(int lane, int element) const;
  [[noreturn]] void report_bounds(int lane, int element) const;
  [[noreturn]] void report_race(int lane, int element, const Stamp& earlier) const;

  const Step& step_;
  const ir::Symbol& symbol_;
  Array& array_;
  int element_size_;   // Of the array.
  int size_;           // Of an element of the value.
  int covered_;        // The array's elements in one of the value's. A pass may have joined some.
  size_t first_axis_;  // Where the positions and extents start among the operands.
};

}  // namespace lanewise::check
