// Lanes run together for speed, but each has its own place in the program. When some must wait for
// memory to change, the others go on without them, as they do on a GPU.

#include "backends/check/interpreter.h"

#include <algorithm>

#include "backends/check/async_products.h"
#include "backends/check/boxes.h"
#include "backends/check/compute.h"
#include "backends/check/copies.h"
#include "backends/check/cross_lane.h"
#include "backends/check/loops.h"
#include "backends/check/matrices.h"
#include "backends/check/memory.h"
#include "backends/check/phases.h"
#include "backends/check/report.h"
#include "backends/check/stalls.h"
#include "backends/check/taints.h"
#include "ir/message.h"

namespace lanewise::check {
namespace {

using ir::Op;
using State = Strand::State;

Lanes true_lanes(const Step& step, std::string_view use) {
  expect_specified(step, step.operand(0), step.lanes, use);
  return step.lanes_that_hold(1);
}

void send_message(const Step& step) {
  const ir::Message& message =
      step.run.program.function.signature.messages[step.node().attributes.bits];
  for (const int lane : EachLane{true_lanes(step, "asserts on it")}) {
    std::vector<uint64_t> elements;
    for (size_t i = 1; i < step.instruction.operands.size(); ++i) {
      expect_specified(step, step.operand(i), only(lane), "prints it");
      for (int element = 0; element < step.operand(i).type.width; ++element) {
        elements.push_back(step.in(i)[element * step.stride() + lane]);
      }
    }
    const std::string text = ir::text_of(message, elements);
    if (message.is_assertion) {
      Report(step.run, step.position, ir::failure_text(text))
          .add(step.actor(lane), "finds it false")
          .raise();
    }
    constexpr size_t max_printed = 64 << 20;
    std::string& printed = step.run.printed;
    if (step.run.suspicion || printed.size() >= max_printed) continue;
    printed += text + "\n";
    if (printed.size() >= max_printed) printed += ir::lines_are_lost;
  }
}

/// Whether the lanes let all other threads go first. That shows who depends on this write.
bool delays(const Step& step) {
  constexpr int max_delays = 16;  // Without a limit, a loop of retries would take quadratic time.
  Subgroup& subgroup = step.subgroup;
  const bool has_waited = (subgroup.is_delayed & step.lanes) != 0;
  subgroup.is_delayed &= ~step.lanes;
  if (!step.run.schedule.interleaves || has_waited || subgroup.delays == max_delays) return false;
  if (!would_change_memory(step)) return false;
  ++subgroup.delays;
  subgroup.is_delayed |= step.lanes;
  return true;
}

void execute_extension(const Step& step) {
  switch (step.node().op) {
    case Op::mma: return multiply(step);
    case Op::load_matrices: return load_matrices(step);
    case Op::store_matrices: return store_matrices(step);
    case Op::wait_multiplies: return finish_products(step);
    case Op::copy_async: return start_copies(step);
    case Op::commit_copies: return commit_copies(step);
    case Op::wait_copies: return finish_batches(step, Queue::Kind::copies);
    case Op::load_box: return load_boxes(step);
    case Op::store_box: return store_boxes(step);
    case Op::wait_box_stores: return finish_batches(step, Queue::Kind::box_stores);
    case Op::init_phases: return init_phases(step);
    case Op::arrive:
    case Op::arrive_remote: return arrive(step);
    case Op::proxy_fence:
      for (const int lane : EachLane{step.lanes})
        step.group.ordering.proxy_fence(step.thread(lane));
      return;
    default:
      return;  // There are no caches, registers are not counted, and launches do not overlap.
  }
}

/// Anything but `ready` means that the lanes stay at the instruction.
State execute(const Step& step) {
  const Op op = step.node().op;
  if (op < Op::load) {
    if (!step.subgroup.products.empty()) guard_variables(step);
    compute(step);
  } else if (op == Op::load || op == Op::store) {
    move_values(step);
  } else if (ir::is_atomic(op)) {
    if (delays(step)) return State::yielding;
    access_atomically(step);
  } else if (op == Op::fence) {
    for (const int lane : EachLane{step.lanes}) {
      step.group.ordering.fence(step.thread(lane), step.node().attributes.scope);
    }
  } else if (op == Op::message) {
    send_message(step);
  } else if (needs_subgroup(op) && step.lanes != step.subgroup.lanes) {
    return State::gathering;
  } else if (op == Op::barrier || op == Op::cluster_barrier || op == Op::multiply_async) {
    return State::at_barrier;
  } else if (ir::is_extension(op)) {
    execute_extension(step);
  } else if (op == Op::subgroup_barrier) {
    step.group.ordering.subgroup_barrier(step.subgroup.index);
  } else {
    cross_lanes(step);
  }
  return State::ready;
}

class Interpreter {
 public:
  Interpreter(Run& run, Group& group, Subgroup& subgroup)
      : run_(run), group_(group), subgroup_(subgroup), strands_(subgroup.strands) {}

  void run() {
    while (const std::optional<Strand> strand = take_hindmost()) {
      if (strand->lanes == subgroup_.lanes) subgroup_.is_scattered = false;
      advance(*strand);
    }
  }

 private:
  static bool can_join(const Strand& strand) { return strand.state <= State::gathering; }

  /// Removes the ready lanes that are furthest behind, with all that can join them there.
  std::optional<Strand> take_hindmost() {
    Strand taken{INT32_MAX};
    for (const Strand& strand : strands_) {
      if (strand.state == State::ready) taken.next = std::min(taken.next, strand.next);
    }
    std::erase_if(strands_, [&](const Strand& strand) {
      const bool joins = strand.next == taken.next && can_join(strand);
      if (joins) taken.lanes |= strand.lanes;
      return joins;
    });
    return taken.lanes != 0 ? std::optional(taken) : std::nullopt;
  }

  /// Runs to the next branch, or to where other lanes are.
  void advance(const Strand& strand) {
    int stop = INT32_MAX;
    for (const Strand& other : strands_) {
      if (other.next > strand.next && can_join(other)) stop = std::min(stop, other.next);
    }
    for (int at = strand.next; at < stop; ++at) {
      const Step step{run_, group_, subgroup_, at, run_.program.instructions[at], strand.lanes};
      if (step.instruction.action != Action::execute) return branch(step);
      if (step.node().op == Op::wait_phase) return wait(step);
      if (const State state = execute(step); state != State::ready) {
        return place({at, strand.lanes, state});
      }
    }
    place({stop, strand.lanes});
  }

  void wait(const Step& step) {
    const Lanes onward = wait_for_phase(step);
    place({step.position + 1, onward});
    place({step.position, step.lanes & ~onward, State::at_phase});
  }

  void branch(const Step& step) {
    Lanes onward = step.lanes;
    switch (step.instruction.action) {
      case Action::skip_unless: onward = true_lanes(step, "branches on it"); break;
      case Action::leave_if: onward &= ~true_lanes(step, "branches on it"); break;
      case Action::jump: onward = 0; break;
      case Action::enter_loop: enter_loop(step); break;
      case Action::test_range: onward = lanes_in_range(step); break;
      case Action::repeat: return place({step.instruction.target, step.lanes, end_round(step)});
      default: return;
    }
    place({step.position + 1, onward});
    place({step.instruction.target, step.lanes & ~onward});
  }

  void place(const Strand& strand) {
    if (strand.lanes == 0) return;
    strands_.push_back(strand);
    subgroup_.is_scattered |= strand.state >= State::at_phase;
    if (strand.state == State::gathering && !subgroup_.is_scattered) {
      report_divergence(run_, group_, subgroup_, strand);
    }
  }

  Run& run_;
  Group& group_;
  Subgroup& subgroup_;
  std::vector<Strand>& strands_;
};

}  // namespace

void interpret(Run& run, Group& group, Subgroup& subgroup) {
  Interpreter(run, group, subgroup).run();
}

}  // namespace lanewise::check
