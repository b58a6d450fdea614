#include "bindings/unlocked.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "base/fail.h"
#include "base/thread.h"
#include "bindings/places.h"
#include "bindings/shutdown.h"

namespace lanewise::python {
namespace {

/// Counts the calls in progress and the forks that wait for them. The GIL guards it, because a fork
/// could copy a mutex of its own while that is locked.
struct Traffic {
  int calls = 0;  ///< Summed over all threads.
  int waiting_forks = 0;
  std::optional<int> gpu_generation;  ///< The fork generation that first used a GPU.

  // The library's own threads use these two without the GIL.
  std::atomic<int> imminent_forks = 0;  ///< Those that no longer wait for any call.
  std::atomic<int> arriving_threads = 0;
};

Traffic& traffic() {
  static Traffic state;
  return state;
}

/// This thread's nesting depth. It exceeds 1 when a kernel's Python function calls the library.
int& calls_of_this_thread() {
  thread_local int calls = 0;
  return calls;
}

/// Whether the library started this thread. A call that a fork waits for may in turn be waiting for
/// such a thread, which therefore gives way only to imminent forks.
bool& is_library_thread() {
  thread_local bool flag = false;
  return flag;
}

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

template <class Condition>
void wait_until(const Condition& is_met) {
  while (!is_met()) {
    const nb::gil_scoped_release released;
    pause_briefly();
  }
}

void check_not_inherited(const Device& device) {
  if (runs_on_host(device)) return;
  std::optional<int>& generation = traffic().gpu_generation;
  if (!generation) generation = fork_generation();
  if (*generation == fork_generation()) return;
  fail(ErrorCode::unavailable,
       "{} was in use before this process was forked, and a GPU's driver does not survive that; "
       "start processes with multiprocessing's 'spawn' or 'forkserver' method",
       device.name());
}

}  // namespace

void Unlocked::enter() {
  stop_rather_than_unwind();
  if (calls_of_this_thread() == 0) {
    wait_until([] {
      return is_library_thread() ? traffic().imminent_forks == 0 : traffic().waiting_forks == 0;
    });
  }
  ++traffic().calls;
  ++calls_of_this_thread();
  released_.emplace();
}

Unlocked::Unlocked(const Device& device) {
  check_not_inherited(device);
  enter();
}

Unlocked::~Unlocked() {
  released_.reset();
  --traffic().calls;
  --calls_of_this_thread();
}

Locked::Locked() {
  stop_if_shut_down();
  if (PyGILState_GetThisThreadState() != nullptr) {
    acquired_.emplace();
    return;
  }
  // Python registers a new thread under a lock of its own, before it takes the GIL. Up to 3.11, the
  // child of a fork at that moment hangs on that lock.
  is_library_thread() = true;
  Traffic& all = traffic();
  for (++all.arriving_threads; all.imminent_forks > 0; ++all.arriving_threads) {
    --all.arriving_threads;
    pause_briefly();
  }
  acquired_.emplace();
  --all.arriving_threads;
}

void guard_against_forks() {
  const auto before = [] {
    ++traffic().waiting_forks;
    wait_until([] { return traffic().calls == calls_of_this_thread(); });
    ++traffic().imminent_forks;
    wait_until([] { return traffic().arriving_threads == 0; });
  };
  const auto in_parent = [] {
    --traffic().waiting_forks;
    --traffic().imminent_forks;
  };
  const auto in_child = [] {
    traffic().waiting_forks = traffic().imminent_forks = traffic().arriving_threads = 0;
  };
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before),
      nb::arg("after_in_parent") = nb::cpp_function(in_parent),
      nb::arg("after_in_child") = nb::cpp_function(in_child));
}

}  // namespace lanewise::python
