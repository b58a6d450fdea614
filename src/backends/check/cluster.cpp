#include "backends/check/cluster.h"

#include <algorithm>

#include "backends/check/group.h"
#include "backends/check/phases.h"
#include "backends/check/report.h"
#include "backends/check/stalls.h"
#include "base/fail.h"
#include "ir/message.h"

namespace lanewise::check {
namespace {

using State = Strand::State;

bool has_strand(const Cluster& cluster, State state) {
  return std::ranges::any_of(cluster, [&](const Group& group) { return group.has_strand(state); });
}

bool pass_cluster_barrier(const Run& run, Cluster& cluster) {
  const auto is_there = [&](const Group& group) {
    return meet_at(run, group.subgroups, ir::Op::cluster_barrier);
  };
  if (!std::ranges::all_of(cluster, is_there)) return false;
  Clock past;
  for (Group& group : cluster) {
    group.ordering.barrier();
    past.join(group.ordering.past_of(0));
  }
  for (Group& group : cluster) {
    for (int thread = 0; thread < run.threads; ++thread) group.ordering.acquire(thread, past);
    leave_meeting(group.subgroups);
  }
  return true;
}

[[noreturn]] void report_unfinished(const Run& run, const Group& group, const Stamp& work) {
  const Actor actor = actor_of(work);
  const ir::Op op = run.program.instructions[actor.instruction].node->op;
  const bool is_arrival = op == ir::Op::arrive_remote;
  Report(run, actor.instruction, fmt::format("unfinished {}", call_of(op)))
      .add(actor, is_arrival ? "arrives" : "starts it")
      .note(fmt::format(
          "{} may end first, and its memory go to another; it needs a wait that covers this{}",
          ir::group_name(run.position_of(group.id)), is_arrival ? ", or a cluster_barrier()" : ""))
      .raise();
}

/// Reports what may still reach the group after its last thread has ended.
void check_end(const Run& run, Group& group) {
  for (const auto& [queue, backlog] : group.backlogs) {
    if (backlog.latest && backlog.latest->time >= backlog.finished)
      report_unfinished(run, group, *backlog.latest);
  }
  if (group.phase_barriers.empty()) return;
  group.ordering.barrier();
  const auto expect_over = [&](const Stamp& work) {
    if (group.ordering.unordered(work, 0) != 0) report_unfinished(run, group, work);
  };
  for (const auto& [queue, barrier] : group.phase_barriers) {
    for (const Phase& phase : barrier.phases) {
      if (phase.latest_box) expect_over(*phase.latest_box);
      std::ranges::for_each(phase.arrivals, expect_over);
    }
  }
}

}  // namespace

Cluster make_cluster(const Run& run, int shared_bytes, uint64_t* launch_values) {
  Cluster cluster;
  for (int rank = 0; rank < run.program.function.signature.cluster_size; ++rank) {
    cluster.push_back(make_group(run, shared_bytes, launch_values));
    cluster.back().rank = rank;
  }
  for (Group& group : cluster) group.cluster = cluster;
  return cluster;
}

void start_cluster(const Run& run, Cluster& cluster, uint32_t first_group) {
  for (Group& group : cluster) start_group(run, group, first_group + group.rank);
}

Turn take_turn(Run& run, Cluster& cluster) {
  for (Group& group : cluster) group.make_ready(State::yielding);
  do {
    for (size_t i = 0; i < cluster.size(); ++i)
      advance_group(run, cluster[run.schedule.is_reversed ? cluster.size() - 1 - i : i]);
  } while (has_strand(cluster, State::ready) || pass_cluster_barrier(run, cluster));

  if (has_strand(cluster, State::yielding)) return Turn::yielded;
  if (has_strand(cluster, State::asleep)) return Turn::asleep;
  if (has_strand(cluster, State::at_phase)) report_endless_phase(run, cluster);
  for (const Group& group : cluster) {
    for (const Subgroup& subgroup : group.subgroups) {
      if (!subgroup.strands.empty()) report_divergence(run, group, subgroup, subgroup.strands[0]);
    }
  }
  for (Group& group : cluster) check_end(run, group);
  return Turn::finished;
}

}  // namespace lanewise::check
