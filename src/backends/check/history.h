#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backends/check/ordering.h"
#include "backends/check/program.h"

namespace lanewise::check {

/// For each element of an array, every access that a later one could still race with. A race is
/// thus found in whichever order its two accesses run.
class History {
 public:
  History(const Program& program, int64_t elements);

  /// Notes an access by one thread. Gives an earlier one that races with it, or else a stamp with
  /// no lanes.
  Stamp note(int64_t element, const Stamp& access, const Ordering& ordering);
  std::optional<Stamp> last_write(int64_t element);
  void clear();

 private:
  /// The start of a list, newest first, as a position in `entries_`. 0 for an empty one.
  using List = uint32_t;
  struct Entry {
    Stamp stamp;
    List older = 0;
  };
  struct Cell {
    Stamp write;  ///< The last plain one. The lists hold what came after it.
    List reads = 0;
    List atomics = 0;
    bool has_narrow_atomic = false;
  };
  static constexpr int page_size = 256;
  using Page = std::array<Cell, page_size>;

  Cell& cell_of(int64_t element);
  const Instruction& instruction_of(const Stamp& stamp) const {
    return program_.instructions[stamp.instruction];
  }

  Stamp racing_read(List reads, int thread, const Ordering& ordering) const;
  Stamp racing_atomic(List atomics, const Stamp& access, const Ordering& ordering) const;
  void add_read(List& reads, const Stamp& access, const Ordering& ordering);
  void add_atomic(List& atomics, const Stamp& access, const Ordering& ordering);
  void push(List& list, const Stamp& stamp);
  void pop(List& list);

  const Program& program_;
  std::vector<std::unique_ptr<Page>> pages_;
  std::vector<Entry> entries_{1};
  List unused_ = 0;
};

}  // namespace lanewise::check
