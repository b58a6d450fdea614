#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>

#include "backends/check/races.h"
#include "backends/check/state.h"

namespace lanewise::check {

/// The array that an instruction indexes, with the checks that all of them need.
/// `element` counts the elements of the value that moves, from the lane's index on.
class Accessor {
 public:
  /// Reports an index that is unspecified in one of `active`.
  Accessor(const Step& step, DType moved, Lanes active, size_t place = 0);
  /// For elements of the array's own type.
  Accessor(const Step& step, size_t place, Lanes active);

  const ir::Symbol& symbol() const { return symbol_; }
  int64_t index_of(int lane, int element) const { return indices_[lane] + element * covered_; }
  std::byte* address_of(int lane, int element) const {
    return array_.data + byte_offset(lane, element);
  }

  /// As in "[3, 17]".
  std::string subscript(int lane, int element) const;

  /// Reports it unless the elements from `first` to `last` are in bounds, and the index aligned.
  void check_place(int lane, int first, int last) const {
    if (!is_in_bounds(lane, first)) report_bounds(lane, first);
    if (!is_in_bounds(lane, last)) report_bounds(lane, last);
    if ((indices_[lane] & (piece_ - 1)) != 0) report_alignment(lane);
  }

  /// Enters the access in the history, and reports a race.
  void note(int lane, int element, bool writes) {
    if (!array_.history) return;
    stamp_.time = step_.group.ordering.now();
    stamp_.lanes = only(lane);
    stamp_.writes = writes ? 1 : 0;
    const int64_t first = index_of(lane, element) - array_.lowest;
    for (int64_t at = first; at < first + covered_; ++at) {
      const Stamp earlier = array_.history->note(at, stamp_, step_.group.ordering);
      if (earlier.lanes != 0)
        report_race(step_, place_.symbol, subscript(lane, element), earlier, stamp_);
    }
  }

  // `Bits` is the unsigned type of an element's size.

  template <class Bits>
  Bits read(int lane, int element) const {
    return load<Bits>(address_of(lane, element));
  }

  template <class Bits>
  Taint taint_of(int lane, int element) const {
    if (array_.written == nullptr) return 0;
    const bool is_written = load<Bits>(array_.written + byte_offset(lane, element)) == ones<Bits>;
    return is_written ? 0 : unwritten_taint(lane, element);
  }

  template <class Bits>
  void write(int lane, int element, Bits bits, Taint taint) const {
    const int64_t offset = byte_offset(lane, element);
    if (array_.written != nullptr) std::memcpy(array_.written + offset, &ones<Bits>, sizeof bits);
    if (taint != 0) write_taint(lane, element, taint);
    step_.run.changes += load<Bits>(array_.data + offset) != bits ? 1 : 0;
    std::memcpy(array_.data + offset, &bits, sizeof bits);
  }

 private:
  using ByLane = std::array<int64_t, subgroup_size>;

  template <class Bits>
  static constexpr auto ones = static_cast<Bits>(0x0101010101010101);

  template <class Bits>
  static Bits load(const void* from) {
    Bits bits;
    std::memcpy(&bits, from, sizeof bits);
    return bits;
  }

  ByLane signed_operand(size_t i) const;
  void find_room();
  int64_t byte_offset(int lane, int element) const {
    return (index_of(lane, element) + (first_thread_ + lane) * array_.thread_stride) *
           element_size_;
  }
  bool is_in_bounds(int lane, int element) const {
    return element * covered_ >= room_from_[lane] && (element + 1) * covered_ <= room_to_[lane];
  }

  Taint unwritten_taint(int lane, int element) const;
  void write_taint(int lane, int element, Taint taint) const;

  [[noreturn]] void report_bounds(int lane, int element) const;
  [[noreturn]] void report_alignment(int lane) const;

  const Step& step_;
  const Place& place_;
  const ir::Symbol& symbol_;
  Array& array_;
  int64_t element_size_;  // Of the array.
  int64_t covered_;  // The array's elements in one of the value's. A pass may have joined some.
  int64_t piece_;    // What the index must be a multiple of.
  int64_t first_thread_;
  Stamp stamp_;
  ByLane indices_;
  ByLane room_from_;  // The distances from the index that are in bounds.
  ByLane room_to_;
};

}  // namespace lanewise::check
