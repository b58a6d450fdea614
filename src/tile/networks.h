#pragma once

#include "tile/sort_registers.h"

// A bitonic stage compares the positions that differ in one bit. There are two ways to serve a bit
// that names a thread and not a register. In both, a merge first mirrors its upper run, so that
// every comparison has the same direction.
//
// Each `merge_runs` takes threads whose own items are sorted to a sorted, blocked team. Each
// `merge_bitonic` sorts a striped sequence that rises and then falls.

namespace lanewise::tile {

/// The bits of a thread's number that name its lane.
inline constexpr int lane_bits = 5;

/// The two threads exchange items, and each keeps one of each pair. The code is a small loop, and
/// on a CPU each step is a vector operation.
namespace exchanging {
void merge_runs(SortRegisters& registers, int team);
void merge_bitonic(SortRegisters& registers, int team);
}  // namespace exchanging

/// The team deals its items out anew, so that the next few bits name registers. That halves the
/// comparisons of those stages, and pays when a thread has many items.
namespace dealing {
void merge_runs(SortRegisters& registers, int team);
void merge_bitonic(SortRegisters& registers, int team);
}  // namespace dealing

}  // namespace lanewise::tile
