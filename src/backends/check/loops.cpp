#include "backends/check/loops.h"

#include <algorithm>
#include <utility>

#include "backends/check/compute.h"
#include "backends/check/stalls.h"
#include "backends/check/taints.h"

namespace lanewise::check {
namespace {

using State = Strand::State;

/// Calls `use` with a value of the counter's type.
template <class Use>
auto with_counter_type(const Step& step, const Use& use) {
  switch (step.node().type.dtype) {
    case i32: return use(int32_t{});
    case u32: return use(uint32_t{});
    case i64: return use(int64_t{});
    default: return use(uint64_t{});
  }
}

void step_counter(const Step& step) {
  const bool counts_down = ir::counts_down(step.run.program.function, step.node());
  expect_specified(step, step.operand(2), step.lanes, "makes a loop's step of it");
  uint64_t* counters = step.out();
  const uint64_t* strides = step.in(2);
  with_counter_type(step, [&]<class T>(T next) {
    for (const int lane : EachLane{step.lanes}) {
      const auto stride = static_cast<T>(strides[lane]);
      if (!counts_down && stride <= 0) report_bad_step(step, lane, static_cast<int64_t>(stride));
      if (__builtin_add_overflow(static_cast<T>(counters[lane]), stride, &next))
        report_overflow(step, lane);
      counters[lane] = static_cast<std::make_unsigned_t<T>>(next);
    }
  });
}

uint64_t hash_of_carried(const Step& step, int lane) {
  uint64_t hash = 0;
  for (const Register& variable : step.run.program.loops[step.instruction.loop].carried) {
    const uint64_t* bits = step.registers()[variable] + lane;
    for (int element = 0; element < variable.type.width; ++element, bits += step.stride()) {
      hash = std::rotl((hash ^ *bits) * 0x9e3779b97f4a7c15, 29) + 1;
    }
  }
  return hash;
}

/// Whether nothing that steers an open loop has changed during its last rounds, so that the next
/// would be the same again. It takes two, since other subgroups may be part of a round behind.
bool is_idle(const Step& step) {
  LoopProgress& progress = step.subgroup.loops[step.instruction.loop];
  Lanes moved = 0;
  for (const int lane : EachLane{step.lanes}) {
    const uint64_t hash = hash_of_carried(step, lane);
    if (std::exchange(progress.lanes[lane].hash, hash) != hash) moved |= only(lane);
  }
  // Other threads' rounds may depend on these variables, with no change to memory for a while.
  if (moved != 0 && step.run.program.loops[step.instruction.loop].is_collective) ++step.run.changes;
  bool all_are_idle = true;
  for (const int lane : EachLane{step.lanes}) {
    LoopProgress::Lane& own = progress.lanes[lane];
    const bool is_unchanged = std::exchange(own.changes, step.run.changes) == step.run.changes;
    own.idle_rounds = is_unchanged && !has(moved, lane) ? own.idle_rounds + 1 : 0;
    all_are_idle = all_are_idle && own.idle_rounds >= 2;
  }
  return all_are_idle;
}

}  // namespace

void enter_loop(const Step& step) {
  LoopProgress& progress = step.subgroup.loops[step.instruction.loop];
  progress.rounds = 0;
  progress.polls.clear();
  progress.latest_poll.reset();
  if (step.node().op == ir::Op::loop) {
    for (const int lane : EachLane{step.lanes}) progress.lanes[lane].idle_rounds = -1;
    return;
  }
  for (size_t i = 0; i < 2; ++i) {
    expect_specified(step, step.operand(i), step.lanes, "makes a loop's bound of it");
  }
  assign(step, step.instruction.result, step.operand(0));
}

Lanes lanes_in_range(const Step& step) {
  const bool counts_down = ir::counts_down(step.run.program.function, step.node());
  const uint64_t* lower = counts_down ? step.in(1) : step.out();
  const uint64_t* higher = counts_down ? step.out() : step.in(1);
  return with_counter_type(step, [&]<class T>(T) {
    Lanes staying = 0;
    for (const int lane : EachLane{step.lanes}) {
      if (static_cast<T>(lower[lane]) < static_cast<T>(higher[lane])) staying |= only(lane);
    }
    return staying;
  });
}

State end_round(const Step& step) {
  Run& run = step.run;
  Subgroup& subgroup = step.subgroup;
  LoopProgress& progress = subgroup.loops[step.instruction.loop];
  ++progress.rounds;
  // The second limit is for many groups that take turns for ever.
  const int64_t steps = std::max(++step.group.steps, ++run.steps / 10);
  if (steps > run.step_limit) report_step_limit(step);
  if (step.node().op == ir::Op::range) {
    step_counter(step);
  } else {
    const bool sleeps = is_idle(step);
    if (sleeps) {
      std::vector<Poll>& awaited = step.group.awaited;
      awaited.insert(awaited.end(), progress.polls.begin(), progress.polls.end());
      step.group.asleep_since = std::min(step.group.asleep_since, run.changes);
    }
    progress.polls.clear();
    if (sleeps) return State::asleep;
  }
  // A loop that counts towards a timeout is never idle, and may be waiting all the same.
  constexpr int turn_length = 1024;
  if (subgroup.turn_used < turn_length) return State::ready;
  subgroup.turn_used = 0;
  if (!run.target.has_forward_progress) return State::ready;
  return State::yielding;
}

}  // namespace lanewise::check
