#pragma once

#include "check/trial.h"

// Small parts of kernels for a target with async units.

namespace lanewise {

inline const std::string race = "data race on shared array 'tile'";

inline Trial on_hopper(LaunchShape shape, bool in_any_schedule = true) {
  return {shape, {"sm_90a"}, in_any_schedule};
}

inline void in_thread(int thread, const Block& body) { when(thread_id() == thread, body); }

/// One barrier, which the whole cluster may use.
inline PhaseBarriers ready_barrier(std::string_view name, int arrivals) {
  const PhaseBarriers barriers(name, 1);
  in_thread(0, [&] { barriers.init(0, arrivals); });
  cluster_barrier();
  return barriers;
}

inline constexpr int box_elements = 64;
inline constexpr int box_bytes = 4 * box_elements;

/// Of 8 x 8 elements.
inline Box box_at(const View& view, int row = 0, int column = 0) {
  return {view, {Val(row), Val(column)}, 8, 32};
}

}  // namespace lanewise
