#include "backends/check/group.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "backends/check/async_products.h"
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
    array.history = std::make_shared<History>(run.program, count, symbol.dtype);
  }
  array.own_flags.resize(std::max<size_t>(count * size, array.own_data.size()));
  array.written = array.own_flags.data();
  return array;
}

bool wake(Group& group) {
  group.awaited.clear();
  group.asleep_since = never;
  return group.make_ready(State::asleep);
}

bool wake_on_awaited_change(Run& run, Group& group) {
  const auto changed = std::ranges::find_if(group.awaited, [](const Poll& poll) {
    return std::memcmp(poll.address, &poll.bits, poll.size) != 0;
  });
  if (changed == group.awaited.end()) return false;
  if (!run.target.has_forward_progress) report_wait(run, group, *changed);
  return wake(group);
}

bool pass_barrier(const Run& run, Group& group) {
  if (!meet_at(run, group.subgroups, ir::Op::barrier)) return false;
  group.ordering.barrier();
  leave_meeting(group.subgroups);
  return true;
}

bool start_products(Run& run, Group& group) {
  bool has_started = false;
  // In a reversed group, the subgroups that fill no whole team come first.
  const size_t spare = run.schedule.is_reversed ? group.subgroups.size() % team_size : 0;
  for (size_t first = spare; first + team_size <= group.subgroups.size(); first += team_size) {
    const std::span<Subgroup> team = std::span(group.subgroups).subspan(first, team_size);
    if (!meet_at(run, team, ir::Op::multiply_async)) continue;
    start_product(run, group, team, team[0].strands[0].next);
    leave_meeting(team);
    has_started = true;
  }
  return has_started;
}

}  // namespace

bool meet_at(const Run& run, std::span<const Subgroup> subgroups, ir::Op op) {
  const auto place_of = [](const Subgroup& subgroup) {
    const bool is_there =
        !subgroup.strands.empty() && subgroup.strands[0].state == State::at_barrier;
    return is_there ? subgroup.strands[0].next : -1;
  };
  const int place = place_of(subgroups[0]);
  return place >= 0 && run.program.instructions[place].node->op == op &&
         std::ranges::count(subgroups, place, place_of) == std::ssize(subgroups);
}

void leave_meeting(std::span<Subgroup> subgroups) {
  for (Subgroup& subgroup : subgroups)
    subgroup.strands[0] = {subgroup.strands[0].next + 1, subgroup.lanes};
}

Group make_group(const Run& run, int shared_bytes, uint64_t* launch_values) {
  const Program& program = run.program;
  Group group;
  const int stride = std::min(run.threads, subgroup_size);
  for (int first = 0; first < run.threads; first += subgroup_size) {
    group.subgroups.push_back({.index = first / subgroup_size,
                               .lanes = first_lanes(run.threads - first),
                               .registers = {program, stride, launch_values},
                               .loops = std::vector<LoopProgress>(program.loops.size())});
  }
  if (run.schedule.is_reversed) std::ranges::reverse(group.subgroups);

  const std::vector<ir::Symbol>& symbols = program.function.signature.symbols;
  group.shared_memory.resize(shared_bytes);
  group.arrays.resize(symbols.size());
  for (size_t i = 0; i < symbols.size(); ++i) {
    const ir::Usage& usage = program.interface.usage[i];
    if (symbols[i].is_parameter() || !(usage.is_read || usage.is_written)) continue;
    group.arrays[i] = make_array(run, symbols[i], group.shared_memory);
  }
  return group;
}

void start_group(const Run& run, Group& group, uint32_t id) {
  group.id = id;
  group.steps = 0;
  group.ordering.reset(id, run.threads, static_cast<int>(group.cluster.size()));
  group.backlogs.clear();
  group.phase_barriers.clear();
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

void advance_group(Run& run, Group& group) {
  do {
    for (Subgroup& subgroup : group.subgroups) interpret(run, group, subgroup);
  } while (pass_barrier(run, group) || start_products(run, group) ||
           wake_on_awaited_change(run, group));
}

bool wake_on_any_change(Run& run, Group& group) {
  return wake_on_awaited_change(run, group) || (group.asleep_since < run.changes && wake(group));
}

}  // namespace lanewise::check
