#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include <lanewise/base/dims.h>
#include <lanewise/base/error.h>

#include "backends/check/background.h"
#include "backends/check/history.h"
#include "backends/check/registers.h"
#include "backends/check/schedule.h"

// All that a running launch consists of.

namespace lanewise::check {

/// The memory of a symbol: a view's tensor, a group's shared array, or its threads' private ones.
struct Array {
  std::byte* data = nullptr;  ///< Of index 0.
  int64_t lowest = 0;         ///< The range of indices that lie in it.
  int64_t highest = -1;
  int64_t thread_stride = 0;         ///< In elements, for private arrays.
  std::shared_ptr<History> history;  ///< Null where nothing can race.

  /// A flag for each byte, at index 0: whether it holds a specified value. Null if all do.
  uint8_t* written = nullptr;
  /// By byte offset, the taint of an unspecified value that was stored there.
  std::unordered_map<int64_t, Taint> sources;

  Dims shape;  ///< Of a view.
  Dims strides;

  std::vector<std::byte> own_data;  ///< Of private arrays.
  std::vector<uint8_t> own_flags;
};

/// One thread at one instruction.
struct Actor {
  uint32_t group = 0;
  int thread = 0;
  int instruction = 0;
};

inline Actor actor_of(const Stamp& stamp) {
  return {stamp.group, stamp.thread_of(lowest(stamp.lanes)), static_cast<int>(stamp.instruction)};
}

/// Where an unspecified value came from.
struct Source {
  Actor actor;
  std::string place;  ///< The subscript of a load, or the lane of a shuffle.
  int symbol = -1;    ///< What a load read.
};

/// An atomic access that read `bits` and changed nothing, as one does that waits.
struct Poll {
  Actor actor;
  int64_t index = 0;
  const std::byte* address = nullptr;
  int size = 0;
  uint64_t bits = 0;
};

/// Lanes of one subgroup that are at the same instruction.
struct Strand {
  enum class State : uint8_t {
    ready,
    gathering,   ///< It needs the subgroup's other lanes.
    at_barrier,  ///< It needs other subgroups.
    at_phase,    ///< It waits for the end of a phase.
    yielding,    ///< It goes on in the group's next turn.
    asleep,      ///< It is in a loop that will repeat itself until memory changes.
  };

  int next = 0;
  Lanes lanes = 0;
  State state = State::ready;
};

/// How far a subgroup has come in a loop since it entered it.
struct LoopProgress {
  struct Lane {
    uint64_t hash = 0;     ///< Of the carried variables.
    uint64_t changes = 0;  ///< `Run::changes` at the end of the last round.
    int idle_rounds = 0;
  };

  int64_t rounds = 0;
  std::vector<Poll> polls;  ///< Of this round, if the loop is open.
  std::optional<Poll> latest_poll;
  std::array<Lane, subgroup_size> lanes;
};

struct Subgroup {
  int index = 0;
  Lanes lanes = 0;  ///< Those that exist.
  Registers registers;
  std::vector<Strand> strands;
  std::vector<LoopProgress> loops;
  std::vector<Stamp> products;  ///< The latest unfinished one of each instruction.

  /// Whether some lanes have had to wait, so that the others are no sign of where they will go.
  bool is_scattered = false;
  int turn_used = 0;     ///< Grows with each atomic in a loop, by which it may be waiting.
  int delays = 0;        ///< How often it has let others go before an atomic write.
  Lanes is_delayed = 0;  ///< The lanes that have done so for the write that they are at.
};

struct Group {
  uint32_t id = 0;  ///< Its position in the grid, with x fastest.
  int rank = 0;
  std::span<Group> cluster;  ///< By rank. Without clusters, it is the group alone.
  std::vector<Subgroup> subgroups;
  std::vector<std::byte> shared_memory;
  std::vector<Array> arrays;  ///< By symbol. Those of views are in the `Run`.
  Ordering ordering;
  std::unordered_map<const std::byte*, Released> released;
  std::map<Queue, Backlog> backlogs;
  std::map<Queue, PhaseBarrier> phase_barriers;  ///< Those that are initialised.
  int64_t steps = 0;                             ///< Rounds of loops.
  std::vector<Source> sources;  ///< The first group keeps those of its whole cluster.
  std::vector<Poll> awaited;    ///< What its sleeping strands polled.
  uint64_t asleep_since = 0;    ///< `Run::changes` when the first of them fell asleep.

  bool has_strand(Strand::State state) const {
    return std::ranges::any_of(subgroups, [&](const Subgroup& subgroup) {
      return std::ranges::count(subgroup.strands, state, &Strand::state) > 0;
    });
  }

  /// Says whether there was such a strand.
  bool make_ready(Strand::State from) {
    bool found = false;
    for (Subgroup& subgroup : subgroups) {
      for (Strand& strand : subgroup.strands) {
        if (strand.state != from) continue;
        strand.state = Strand::State::ready;
        found = true;
      }
    }
    return found;
  }
};

/// Groups that run together.
using Cluster = std::vector<Group>;

/// An uninitialised read is not reported at once. The write may be yet to come, and the fault is
/// then a race.
struct Suspicion {
  const History* history;  ///< Of the array that was read.
  Error error;
};

/// One pass through a launch.
struct Run {
  const Program& program;
  const Target& target;
  std::array<int32_t, 3> groups;
  int threads;
  Schedule schedule;
  int64_t step_limit;

  std::vector<Array> views;  ///< By symbol.
  std::unordered_map<const std::byte*, Released> released;
  uint64_t changes = 0;  ///< Counts the changes to memory and to the variables of collective loops.
  int64_t steps = 0;     ///< Rounds of loops since a group last finished.
  std::string printed;
  std::optional<Suspicion> suspicion;
  std::vector<uint64_t> spare = std::vector<uint64_t>(size_t{ir::max_width} * subgroup_size);

  std::array<int32_t, 3> position_of(uint32_t group) const {
    const int64_t id = group;
    return {static_cast<int32_t>(id % groups[0]), static_cast<int32_t>(id / groups[0] % groups[1]),
            static_cast<int32_t>(id / groups[0] / groups[1])};
  }
};

/// One instruction, as some lanes of a subgroup execute it.
struct Step {
  Run& run;
  Group& group;
  Subgroup& subgroup;
  int position;
  const Instruction& instruction;
  Lanes lanes;

  const ir::Node& node() const { return *instruction.node; }
  Registers& registers() const { return subgroup.registers; }
  int stride() const { return registers().stride(); }
  const Register& operand(size_t i) const { return instruction.operands[i]; }
  uint64_t* in(size_t i) const { return registers()[operand(i)]; }
  uint64_t* out() const { return registers()[instruction.result]; }
  int thread(int lane) const { return subgroup.index * subgroup_size + lane; }
  Actor actor(int lane) const { return {group.id, thread(lane), position}; }
  int32_t number(size_t i, int lane) const { return static_cast<int32_t>(in(i)[lane]); }
  const ir::Signature& signature() const { return run.program.function.signature; }

  /// Of what the lane does now.
  Stamp stamp(int lane) const {
    return {.group = group.id,
            .time = group.ordering.now(),
            .lanes = only(lane),
            .subgroup = static_cast<uint32_t>(subgroup.index),
            .instruction = static_cast<uint32_t>(position)};
  }

  /// The lanes whose first operand has these bits.
  Lanes lanes_that_hold(uint64_t bits) const {
    const uint64_t* values = in(0);
    Lanes found = 0;
    for (const int lane : EachLane{lanes}) found |= values[lane] == bits ? only(lane) : 0;
    return found;
  }
};

inline Array& array_of(Run& run, Group& group, int symbol) {
  const bool is_view = run.program.function.signature.symbols[symbol].kind == ir::SymbolKind::view;
  return is_view ? run.views[symbol] : group.arrays[symbol];
}

}  // namespace lanewise::check
