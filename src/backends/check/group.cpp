#include "backends/check/group.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "backends/check/interpreter.h"
#include "backends/check/stalls.h"

namespace lanewise::check {
namespace {

using State = Strand::State;

constexpr uint64_t never = UINT64_MAX;

Array make_array(const Run& run, const ir::Symbol& symbol, std::span<std::byte> shared_memory) {
  const int size = size_of(symbol.dtype);
  const int64_t count =
      symbol.is_dynamic() ? (std::ssize(shared_memory) - symbol.offset) / size : symbol.count;
  Array array{.highest = count - 1};
  if (symbol.kind == ir::SymbolKind::private_array) {
    array.thread_stride = count;
    array.own_data.resize(count * size * run.threads);
    array.data = array.own_data.data();
  } else {
    // Arrays overlap as they do on the target, so a wrong placement gives wrong results here too.
    array.data = shared_memory.data() + symbol.offset;
    array.history = std::make_shared<History>(run.program, count);
  }
  array.own_flags.resize(std::max<size_t>(count * size, array.own_data.size()));
  array.written = array.own_flags.data();
  return array;
}

/// Says whether there was such a strand.
bool make_ready(Group& group, State from) {
  bool found = false;
  for (Subgroup& subgroup : group.subgroups) {
    for (Strand& strand : subgroup.strands) {
      if (strand.state != from) continue;
      strand.state = State::ready;
      found = true;
    }
  }
  return found;
}

bool has_strand(const Group& group, State state) {
  return std::ranges::any_of(group.subgroups, [&](const Subgroup& subgroup) {
    return std::ranges::count(subgroup.strands, state, &Strand::state) > 0;
  });
}

bool wake(Group& group) {
  group.awaited.clear();
  group.asleep_since = never;
  return make_ready(group, State::asleep);
}

bool wake_on_awaited_change(Run& run, Group& group) {
  const auto changed = std::ranges::find_if(group.awaited, [](const Poll& poll) {
    return std::memcmp(poll.address, &poll.bits, poll.size) != 0;
  });
  if (changed == group.awaited.end()) return false;
  if (!run.target.has_forward_progress) report_wait(run, group, *changed);
  return wake(group);
}

bool pass_barrier(Group& group) {
  const auto barrier_of = [](const Subgroup& subgroup) {
    const bool is_there =
        !subgroup.strands.empty() && subgroup.strands[0].state == State::at_barrier;
    return is_there ? subgroup.strands[0].next : -1;
  };
  const int barrier = barrier_of(group.subgroups[0]);
  const auto arrived = std::ranges::count(group.subgroups, barrier, barrier_of);
  if (barrier < 0 || arrived < std::ssize(group.subgroups)) return false;
  group.ordering.barrier();
  for (Subgroup& subgroup : group.subgroups) subgroup.strands[0] = {barrier + 1, subgroup.lanes};
  return true;
}

}  // namespace

std::unique_ptr<Group> make_group(const Run& run, int shared_bytes, uint64_t* launch_values) {
  const Program& program = run.program;
  auto group = std::make_unique<Group>();
  const int stride = std::min(run.threads, subgroup_size);
  for (int first = 0; first < run.threads; first += subgroup_size) {
    group->subgroups.push_back({.index = first / subgroup_size,
                                .lanes = first_lanes(run.threads - first),
                                .registers = {program, stride, launch_values},
                                .loops = std::vector<LoopProgress>(program.loops.size())});
  }
  if (run.schedule.is_reversed) std::ranges::reverse(group->subgroups);

  const std::vector<ir::Symbol>& symbols = program.function.signature.symbols;
  group->shared_memory.resize(shared_bytes);
  group->arrays.resize(symbols.size());
  for (size_t i = 0; i < symbols.size(); ++i) {
    const ir::Usage& usage = program.interface.usage[i];
    if (symbols[i].is_parameter() || !(usage.is_read || usage.is_written)) continue;
    group->arrays[i] = make_array(run, symbols[i], group->shared_memory);
  }
  return group;
}

void start_group(const Run& run, Group& group, uint32_t id) {
  group.id = id;
  group.steps = 0;
  group.ordering.reset(id, run.threads);
  group.released.clear();
  group.sources.resize(1);  // 0 stands for no source.
  group.awaited.clear();
  group.asleep_since = never;
  for (Array& array : group.arrays) {
    std::ranges::fill(array.own_flags, 0);
    array.sources.clear();
    if (array.history) array.history->clear();
  }
  for (Subgroup& subgroup : group.subgroups) {
    subgroup.registers.drop_taints();
    subgroup.strands = {{0, subgroup.lanes}};
    subgroup.turn_used = subgroup.delays = 0;
  }
}

Turn take_turn(Run& run, Group& group) {
  make_ready(group, State::yielding);
  do {
    for (Subgroup& subgroup : group.subgroups) interpret(run, group, subgroup);
  } while (pass_barrier(group) || wake_on_awaited_change(run, group));

  if (has_strand(group, State::yielding)) return Turn::yielded;
  if (has_strand(group, State::asleep)) return Turn::asleep;
  for (const Subgroup& subgroup : group.subgroups) {
    if (!subgroup.strands.empty()) report_divergence(run, group, subgroup, subgroup.strands[0]);
  }
  return Turn::finished;
}

bool wake_on_any_change(Run& run, Group& group) {
  return wake_on_awaited_change(run, group) || (group.asleep_since < run.changes && wake(group));
}

}  // namespace lanewise::check
