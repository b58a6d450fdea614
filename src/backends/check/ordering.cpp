#include "backends/check/ordering.h"

#include <algorithm>
#include <span>
#include <utility>

namespace lanewise::check {
namespace {

// A clock's time for a key covers the earlier accesses of a thread, a subgroup or a whole group.

uint64_t thread_key(uint32_t group, int thread) { return uint64_t{group} << 12 | thread; }
uint64_t subgroup_key(uint32_t group, int subgroup) { return thread_key(group, 1024 + subgroup); }
uint64_t group_key(uint32_t group) { return thread_key(group, 2048); }
// For a queue, it is the number of finished batches.
uint64_t queue_key(uint32_t cluster, Queue queue) {
  return uint64_t{1} << 63 | uint64_t{cluster} << Queue::bits | queue.number();
}

bool includes(MemoryOrder order, MemoryOrder half) {
  return order == half || order == MemoryOrder::acquire_release;
}

}  // namespace

void Ordering::reset(uint32_t group, int threads, int cluster_size) {
  group_ = group;
  cluster_size_ = cluster_size;
  thread_count_ = threads;
  now_ = last_barrier_ = 0;
  last_subgroup_barrier_ = {};
  threads_.clear();
}

Ordering::Thread& Ordering::state_of(int thread) {
  threads_.resize(thread_count_);
  return threads_[thread];
}

template <class Known>
Lanes Ordering::beyond(const Known& known, const Stamp& earlier, Lanes lanes) const {
  if (earlier.queue != Queue{}) {
    return earlier.time < known(queue_key(earlier.group / cluster_size_, earlier.queue)) ? 0
                                                                                         : lanes;
  }
  if (earlier.time < known(group_key(earlier.group))) return 0;
  if (earlier.time < known(subgroup_key(earlier.group, earlier.subgroup))) return 0;
  for (const int lane : EachLane{earlier.is_joint != 0 ? first_lanes(subgroup_size) : lanes}) {
    if (earlier.time >= known(thread_key(earlier.group, earlier.thread_of(lane)))) continue;
    if (earlier.is_joint != 0) return 0;
    lanes &= ~only(lane);
  }
  return lanes;
}

Lanes Ordering::not_acquired(const Stamp& earlier, Lanes lanes, int thread) const {
  const Clock& past = threads_[thread].acquired;
  return beyond([&](uint64_t key) { return past[key]; }, earlier, lanes);
}

bool Ordering::is_published(const Stamp& earlier, int thread) const {
  if (threads_.empty()) return false;
  const Clock& past = threads_[thread].acquired;
  return beyond([&](uint64_t key) { return past.published(key); }, earlier, earlier.lanes) == 0;
}

bool Ordering::is_in(const Clock& past, const Stamp& earlier) const {
  return beyond([&](uint64_t key) { return past[key]; }, earlier, earlier.lanes) == 0;
}

Clock Ordering::finished(Queue queue, uint32_t count) const {
  return {queue_key(group_ / cluster_size_, queue), count};
}

void Ordering::acquire(int thread, const Clock& past) {
  join_again(state_of(thread).acquired, past, last_joins_[1]);
}

void Ordering::proxy_fence(int thread) {
  Clock past = past_of(thread);
  past.publish();
  threads_[thread].acquired = past;
}

Clock Ordering::past_of(int thread) {
  const int subgroup = thread / subgroup_size;
  Clock past(thread_key(group_, thread), ++now_);
  past.join({subgroup_key(group_, subgroup), last_subgroup_barrier_[subgroup]});
  past.join({group_key(group_), last_barrier_});
  Clock all = state_of(thread).acquired;
  all.join(past);
  return all;
}

void Ordering::share(int first, int count) {
  if (threads_.empty()) return;
  const auto members = std::span(threads_).subspan(first, std::min(count, thread_count_ - first));
  // A fence and its atomic may be in different threads with a barrier between them, either way
  // round. C++ and PTX do not promise that, but GPUs work so and many kernels rely on it.
  Thread all;
  const auto gather = [&](const auto& clock_of) {
    Clock previous;
    for (Thread& member : members) {
      if (!clock_of(member).is_copy_of(previous)) clock_of(all).join(previous = clock_of(member));
    }
  };
  gather([](Thread& thread) -> Clock& { return thread.acquired; });
  for (Clock Scoped::* scope : {&Scoped::group, &Scoped::device}) {
    gather([&](Thread& thread) -> Clock& { return thread.seen.*scope; });
    gather([&](Thread& thread) -> Clock& { return thread.fenced.*scope; });
  }
  std::ranges::fill(members, all);
}

void Ordering::barrier() {
  last_barrier_ = ++now_;
  share(0, thread_count_);
}

void Ordering::subgroup_barrier(int subgroup) {
  last_subgroup_barrier_[subgroup] = ++now_;
  share(subgroup * subgroup_size, subgroup_size);
}

void Ordering::fence(int thread, Scope scope) {
  Thread& state = state_of(thread);
  Clock& seen = state.seen.group;
  if (scope != Scope::group) join_again(seen, std::exchange(state.seen.device, {}), last_joins_[0]);
  join_again(state.acquired, std::exchange(seen, {}), last_joins_[1]);
  state.fenced.group = past_of(thread);
  if (scope != Scope::group) state.fenced.device = state.fenced.group;
}

void Ordering::join_again(Clock& clock, const Clock& other, Join& last) {
  if (!clock.is_copy_of(last.first) || !other.is_copy_of(last.second)) {
    last = {clock, other, clock};
    last.result.join(other);
  }
  clock = last.result;
}

void Ordering::read(int thread, const Released& source, const ir::Attributes& how) {
  Thread& state = state_of(thread);
  const bool acquires = includes(how.order, MemoryOrder::acquire);
  if (const auto own = source.to_group.find(group_); own != source.to_group.end()) {
    (acquires ? state.acquired : state.seen.group).join(own->second);
  }
  if (how.scope != Scope::group)
    (acquires ? state.acquired : state.seen.device).join(source.to_device);
}

void Ordering::write(int thread, Released& sink, const ir::Attributes& how) {
  Scoped released = state_of(thread).fenced;
  if (includes(how.order, MemoryOrder::release)) released.group = released.device = past_of(thread);
  if (!released.group.is_empty()) sink.to_group[group_].join(released.group);
  if (how.scope != Scope::group) sink.to_device.join(released.device);
}

}  // namespace lanewise::check
