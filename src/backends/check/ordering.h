#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "backends/check/clock.h"
#include "backends/check/stamp.h"
#include "ir/function.h"

// The happens-before relation: program order within a thread, barriers, and releases that are
// acquired. Lanes are not in lockstep, and a shuffle orders no memory. What goes on in the
// background comes before the wait for it, and before nothing else.

namespace lanewise::check {

/// What has been released at one address.
struct Released {
  Clock to_device;
  std::map<uint32_t, Clock> to_group;
};

/// What each thread of one group is ordered after.
class Ordering {
 public:
  void reset(uint32_t group, int threads, int cluster_size);

  uint32_t now() const { return now_; }
  /// The lanes of `earlier` whose access need not come before what `thread` does now.
  Lanes unordered(const Stamp& earlier, int thread) const {
    Lanes lanes = earlier.lanes;
    if (earlier.group == group_ && earlier.queue == Queue{}) {
      if (earlier.time < last_barrier_) return 0;
      if (static_cast<int>(earlier.subgroup) == thread / subgroup_size) {
        if (earlier.time < last_subgroup_barrier_[earlier.subgroup]) return 0;
        lanes &= earlier.is_joint != 0 ? 0 : ~only(thread % subgroup_size);
      }
    }
    return lanes == 0 || threads_.empty() ? lanes : not_acquired(earlier, lanes, thread);
  }
  /// Whether a proxy fence lies between `earlier` and what `thread` does now.
  bool is_published(const Stamp& earlier, int thread) const;
  bool is_in(const Clock& past, const Stamp& earlier) const;

  /// All that comes before the thread's next access.
  Clock past_of(int thread);
  /// A past that holds the first `count` batches of a queue of this cluster.
  Clock finished(Queue queue, uint32_t count) const;
  void acquire(int thread, const Clock& past);
  void proxy_fence(int thread);

  void barrier();
  void subgroup_barrier(int subgroup);
  void fence(int thread, Scope scope);
  /// The two halves of an atomic access.
  void read(int thread, const Released& source, const ir::Attributes& how);
  void write(int thread, Released& sink, const ir::Attributes& how);

 private:
  /// A clock for the threads of the same group, and one for all threads.
  struct Scoped {
    Clock group;
    Clock device;
  };
  struct Thread {
    Clock acquired;
    Scoped seen;    ///< What its relaxed reads have met, which a fence acquires.
    Scoped fenced;  ///< What came before its last fence, which a relaxed write releases.
  };

  struct Join {
    Clock first;
    Clock second;
    Clock result;
  };

  /// After a barrier, each thread's fence joins the same clocks. They must also get the same
  /// result, and not equal ones that the next barrier would have to compare.
  static void join_again(Clock& clock, const Clock& other, Join& last);
  Thread& state_of(int thread);
  Lanes not_acquired(const Stamp& earlier, Lanes lanes, int thread) const;
  /// Those of `lanes` whose access is not earlier than the time that `known` gives for a key.
  template <class Known>
  Lanes beyond(const Known& known, const Stamp& earlier, Lanes lanes) const;
  void share(int first, int count);

  uint32_t group_ = 0;
  int thread_count_ = 0;
  uint32_t cluster_size_ = 1;
  uint32_t now_ = 0;
  uint32_t last_barrier_ = 0;
  std::array<uint32_t, subgroup_size> last_subgroup_barrier_{};
  std::array<Join, 2> last_joins_;
  std::vector<Thread> threads_;  // Empty until a thread needs its entry.
};

}  // namespace lanewise::check
