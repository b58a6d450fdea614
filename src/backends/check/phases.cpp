#include "backends/check/phases.h"

#include <algorithm>
#include <map>

#include "backends/check/accessor.h"
#include "backends/check/report.h"
#include "backends/check/taints.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

using ir::Op;

constexpr int barrier_bytes = 8;

/// One lane's use of a barrier, which is in any group of its cluster.
class BarrierUse {
 public:
  BarrierUse(const Step& step, const Accessor& accessor, int lane, Group& owner)
      : step_(step), accessor_(accessor), lane_(lane), owner_(owner) {
    accessor.check_place(lane, 0, 0);
    const int64_t word = accessor.symbol().offset / barrier_bytes + accessor.index_of(lane, 0);
    queue_ = {Queue::Kind::phases, owner.rank, word};
    const auto found = owner.phase_barriers.find(queue_);
    if (found != owner.phase_barriers.end()) barrier_ = &found->second;
    const bool is_ready = barrier_ != nullptr && is_before(barrier_->init);
    if (step.node().op != Op::init_phases && !is_ready) report_early_use();
  }

  void init() const {
    if (barrier_ != nullptr) {
      fault("second init of")
          .add(actor_of(barrier_->init), "initialises it too")
          .note("a phase barrier is initialised once, by one thread")
          .raise();
    }
    owner_.phase_barriers[queue_] = {step_.stamp(lane_), step_.node().attributes.bits};
  }

  void arrive(int64_t bytes) const {
    constexpr int64_t max_bytes = (1 << 20) - 1;
    expect_current_phase();
    if (has_all_arrivals()) fault("wrong phase of").note(progress()).raise();
    current().announced += bytes;
    if (bytes < 0 || current().announced > max_bytes) {
      fault("wrong byte count at")
          .note(fmt::format("it announces {} bytes, and a phase has 0 to {}", bytes, max_bytes))
          .raise();
    }
    current().arrivals.push_back(step_.stamp(lane_));
    release();
  }

  Stamp bring(int bytes) const {
    expect_current_phase();
    const Stamp stamp = step_.stamp(lane_).in_batch(queue_, barrier_->ended);
    current().latest_box = stamp;
    current().brought += bytes;
    release();
    return stamp;
  }

  /// Says whether it passes.
  bool wait(int parity) const {
    if (((barrier_->ended ^ parity) & 1) == 0) return false;
    if (barrier_->ended >= 2 && !is_known_to_be_over(barrier_->ended - 2)) {
      fault("wrong phase of")
          .note(fmt::format("it waits for phase {}, but is not ordered after the end of phase {}, "
                            "during which it would pass at once",
                            barrier_->ended - 1, barrier_->ended - 2))
          .raise();
    }
    step_.group.ordering.acquire(step_.thread(lane_), barrier_->phases[1].released);
    // A lane that arrives for its subgroup does so for the other lanes' waits too.
    Stamp stamp = step_.stamp(lane_);
    stamp.is_joint = 1;
    std::erase_if(barrier_->waits,
                  [&](const Stamp& wait) { return wait.subgroup == stamp.subgroup; });
    barrier_->waits.push_back(stamp);
    return true;
  }

  std::string deed() const {
    const Op op = step_.node().op;
    return fmt::format("{} {}", op == Op::load_box ? "starts to load a box for" : verb_of(op, true),
                       name());
  }

  std::string progress() const {
    const Phase& phase = current();
    return fmt::format(
        "phase {} of {} has {} of its {} arrivals, which announced {} bytes, and boxes bring {}",
        barrier_->ended, name(), phase.arrivals.size(), barrier_->arrivals, phase.announced,
        phase.brought);
  }

 private:
  Phase& current() const { return barrier_->phases[0]; }
  bool has_all_arrivals() const { return current().arrivals.size() == barrier_->arrivals; }
  bool is_before(const Stamp& stamp) const {
    return step_.group.ordering.unordered(stamp, step_.thread(lane_)) == 0;
  }
  bool is_after_wait_for(uint32_t phase) const {
    return is_before(step_.stamp(lane_).in_batch(queue_, phase));
  }

  bool is_known_to_be_over(uint32_t number) const {
    if (is_after_wait_for(number)) return true;
    const Phase& phase = barrier_->phases[barrier_->ended - number];
    return !phase.latest_box && std::ranges::all_of(phase.arrivals, [&](const Stamp& stamp) {
      return is_before(stamp);
    });
  }

  void expect_current_phase() const {
    if (barrier_->ended == 0 || is_after_wait_for(barrier_->ended - 1)) return;
    const Phase& previous = barrier_->phases[1];
    fault("wrong phase of")
        .add(actor_of(previous.arrivals.back()), "is the last to arrive in the phase before")
        .note(fmt::format(
            "phase {} has ended with {} arrivals and {} bytes, and what counts towards the "
            "next must be ordered after a wait for it",
            barrier_->ended - 1, barrier_->arrivals, previous.announced))
        .raise();
  }

  void release() const {
    ++step_.run.changes;
    current().released.join(step_.group.ordering.past_of(step_.thread(lane_)));
    if (!has_all_arrivals() || current().brought < current().announced) return;
    if (current().brought > current().announced) report_excess();
    for (const Stamp& wait : barrier_->waits) {
      if (!owner_.ordering.is_in(current().released, wait)) report_overtaken(wait);
    }
    barrier_->waits.clear();
    current().released.join(owner_.ordering.finished(queue_, ++barrier_->ended));
    std::ranges::rotate(barrier_->phases, barrier_->phases.end() - 1);
    current() = {};
    owner_.make_ready(Strand::State::at_phase);
  }

  std::string name() const {
    const std::string own = accessor_.symbol().name + accessor_.subscript(lane_, 0);
    return &owner_ == &step_.group ? own : fmt::format("{} of rank {}", own, owner_.rank);
  }

  Report heading(int instruction, std::string_view kind) const {
    return {step_.run, instruction,
            fmt::format("{} phase barrier '{}'", kind, accessor_.symbol().name)};
  }

  Report fault(std::string_view kind) const {
    return heading(step_.position, kind).add(step_.actor(lane_), deed());
  }

  [[noreturn]] void report_early_use() const {
    Report report = fault("use before the init of");
    if (barrier_ != nullptr) report.add(actor_of(barrier_->init), "initialises it");
    report
        .note(fmt::format("an init and then a {}() must come first",
                          &owner_ == &step_.group ? "barrier" : "cluster_barrier"))
        .raise();
  }

  [[noreturn]] void report_excess() const {
    const Actor arrival = actor_of(current().arrivals.back());
    heading(arrival.instruction, "wrong byte count at")
        .add(arrival, "is the last to arrive")
        .add(actor_of(*current().latest_box), "starts to load the last box")
        .note(progress())
        .raise();
  }

  [[noreturn]] void report_overtaken(const Stamp& wait) const {
    heading(static_cast<int>(wait.instruction), "wrong phase of")
        .add(actor_of(wait), fmt::format("passes a wait during phase {}", barrier_->ended))
        .add(step_.actor(lane_), deed() + ", which ends that phase,")
        .note(
            "nothing orders the wait before that end, after which it would wait for another phase")
        .raise();
  }

  const Step& step_;
  const Accessor& accessor_;
  int lane_;
  Group& owner_;
  Queue queue_;
  PhaseBarrier* barrier_ = nullptr;
};

Group& group_of_rank(const Step& step, int lane, int rank) {
  const std::span<Group> cluster = step.group.cluster;
  if (rank >= 0 && rank < std::ssize(cluster)) return cluster[rank];
  Report(step.run, step.position, "out-of-bounds rank")
      .add(step.actor(lane), fmt::format("arrives in rank {}", rank))
      .note(fmt::format("the cluster's ranks are from 0 to {}", cluster.size() - 1))
      .raise();
}

}  // namespace

void init_phases(const Step& step) {
  const Accessor accessor(step, 0, step.lanes);
  for (const int lane : EachLane{step.lanes}) BarrierUse(step, accessor, lane, step.group).init();
}

void arrive(const Step& step) {
  const Accessor accessor(step, 0, step.lanes);
  expect_specified(step, step.operand(1), step.lanes, "passes it to an arrival");
  const bool is_remote = step.node().op == Op::arrive_remote;
  for (const int lane : EachLane{step.lanes}) {
    const int32_t value = step.number(1, lane);
    Group& owner = is_remote ? group_of_rank(step, lane, value) : step.group;
    BarrierUse(step, accessor, lane, owner).arrive(is_remote ? 0 : value);
  }
}

Stamp count_box(const Step& step, int lane, Group& owner, int bytes) {
  const Accessor accessor(step, 1, only(lane));
  return BarrierUse(step, accessor, lane, owner).bring(bytes);
}

Lanes wait_for_phase(const Step& step) {
  const Accessor accessor(step, 0, step.lanes);
  expect_specified(step, step.operand(1), step.lanes, "makes a parity of it");
  Lanes passing = 0;
  for (const int lane : EachLane{step.lanes}) {
    if (BarrierUse(step, accessor, lane, step.group).wait(step.number(1, lane)))
      passing |= only(lane);
  }
  return passing;
}

void report_endless_phase(Run& run, Cluster& cluster) {
  std::map<int, Step> waits;  // One for each line.
  for (Group& group : cluster) {
    for (Subgroup& subgroup : group.subgroups) {
      for (const auto& [at, lanes, state] : subgroup.strands) {
        if (state != Strand::State::at_phase) continue;
        waits.emplace(at, Step{run, group, subgroup, at, run.program.instructions[at], lanes});
      }
    }
  }
  Report report(run, waits.begin()->first, "deadlock");
  for (const auto& [at, step] : waits) {
    const int lane = lowest(step.lanes);
    const Accessor accessor(step, 0, only(lane));
    const BarrierUse use(step, accessor, lane, step.group);
    report.add(step.actor(lane), use.deed()).note(use.progress());
  }
  report.note("every other thread of the cluster has ended, or waits too").raise();
}

}  // namespace lanewise::check
