#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backends/check/ordering.h"
#include "backends/check/program.h"

namespace lanewise::check {

/// Matrices and boxes move in pieces of this size.
inline constexpr int piece_bytes = 16;

/// For each element of an array, every access that a later one could still race with. A race is
/// thus found in whichever order its two accesses run.
class History {
 public:
  History(const Program& program, int64_t elements, DType dtype);

  /// Notes an access by one thread. Gives an earlier one that races with it, or else a stamp with
  /// no lanes. A write that lacks a proxy fence counts as racing.
  Stamp note(int64_t element, const Stamp& access, const Ordering& ordering);
  /// The same for `count` elements within one piece. A whole piece costs as much as one element.
  Stamp note(int64_t first, int count, const Stamp& access, const Ordering& ordering);
  std::optional<Stamp> last_write(int64_t element);
  void clear();

 private:
  /// The start of a list, newest first, as a position in `entries_`. 0 for an empty one.
  using List = uint32_t;
  struct Entry {
    Stamp stamp;
    List older = 0;
  };
  struct alignas(32) Cell {  // So that none spans two cache lines.
    Stamp write;             ///< The last plain one. The lists hold what came after it.
    List reads = 0;
    List atomics = 0;
    bool has_narrow_atomic = false;
    bool has_parts = false;  ///< For a piece, whether the cells of its elements hold anything.
  };
  static constexpr int page_size = 256;
  using Page = std::array<Cell, page_size>;

  using Pages = std::vector<std::unique_ptr<Page>>;

  static Cell& cell_of(Pages& pages, int64_t position);
  const Instruction& instruction_of(const Stamp& stamp) const {
    return program_.instructions[stamp.instruction];
  }

  // These give null if there is no race, which is cheaper than a stamp.
  const Stamp* racing(Cell& cell, const Stamp& access, const Ordering& ordering) const;
  const Stamp* racing_read(List reads, int thread, const Ordering& ordering) const;
  const Stamp* racing_atomic(List atomics, const Stamp& access, const Ordering& ordering) const;
  void add(Cell& cell, const Stamp& access, const Ordering& ordering);
  void forget(Cell& cell);
  void add_read(List& reads, const Stamp& access, const Ordering& ordering);
  void add_atomic(List& atomics, const Stamp& access, const Ordering& ordering);
  void push(List& list, const Stamp& stamp);
  void pop(List& list);

  const Program& program_;
  int piece_shift_;  // From the position of an element to that of its piece.
  Pages elements_;
  Pages pieces_;  // Of the accesses to whole pieces. None if the program has no such op.
  std::vector<Entry> entries_{1};
  List unused_ = 0;
};

}  // namespace lanewise::check
