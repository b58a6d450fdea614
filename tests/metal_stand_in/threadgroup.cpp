#include "metal_stand_in/threadgroup.h"

#include <algorithm>
#include <span>

#include <sys/mman.h>
#include <ucontext.h>

#include "metal_stand_in/objects.h"

namespace lanewise::stand_in {
namespace {

constexpr int simd_width = 32;
constexpr int max_threads = 1024;
constexpr size_t stack_bytes = 1 << 20;

/// swapcontext makes a system call at each switch, so it serves only to start a fiber.
struct Context {
  std::array<void*, 5> registers{};
};

/// Behind a volatile pointer, or g++ would see that it changes few registers, and keep values in
/// the others across a switch.
void (*const volatile jump_to)(Context&) = [](Context& context) {
  __builtin_longjmp(context.registers.data(), 1);
};

/// The trap keeps clang from a tail call, which would give up the frame that a jump returns to.
[[gnu::noinline]] void switch_between(Context& from, Context& to) {
  if (__builtin_setjmp(from.registers.data()) != 0) return;
  jump_to(to);
  __builtin_trap();
}

enum class State : uint8_t { ready, at_simd_call, at_barrier, finished };

struct Fiber {
  Context context;
  bool has_started = false;
  State state = State::ready;
  Invocation invocation{};
};

/// What the lanes bring to a SIMD function. include/metal_stdlib has the same struct.
struct Meeting {
  uint32_t active;
  std::array<std::array<uint32_t, 4>, simd_width> words;
};

struct SimdGroup {
  /// Lanes bring their words to one while slower ones still read the other.
  std::array<Meeting, 2> meetings{};
  int current = 0;
  uint32_t function = 0;
};

struct Scheduler {
  std::array<Fiber, max_threads> fibers;
  std::array<SimdGroup, max_threads / simd_width> simd_groups;
  Context context;
  Fiber* running = nullptr;
  const Kernel* kernel = nullptr;
  const char* fault = nullptr;
};

Scheduler& scheduler = *make<Scheduler>();

void suspend(State state) {
  scheduler.running->state = state;
  switch_between(scheduler.running->context, scheduler.context);
}

void serve() {
  while (true) {
    scheduler.kernel->run(&scheduler.running->invocation);
    suspend(State::finished);
  }
}

[[gnu::noinline]] void start_fiber() {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_size = stack_bytes;
  context.uc_stack.ss_sp = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (context.uc_stack.ss_sp == MAP_FAILED) die("there is no memory for a fiber");
  context.uc_link = nullptr;
  makecontext(&context, serve, 0);
  setcontext(&context);
}

[[gnu::noinline]] void resume(Fiber& fiber) {
  scheduler.running = &fiber;
  if (std::exchange(fiber.has_started, true))
    return switch_between(scheduler.context, fiber.context);
  if (__builtin_setjmp(scheduler.context.registers.data()) != 0) return;
  start_fiber();
  __builtin_trap();
}

/// Until each lane is at a threadgroup barrier or has finished.
void run_simd_group(int number, int lanes, bool backwards) {
  SimdGroup& group = scheduler.simd_groups.at(number);
  Fiber* first = &scheduler.fibers.at(number * simd_width);
  for (bool has_met = true; has_met; group.current ^= 1) {
    Meeting& meeting = group.meetings.at(group.current);
    meeting.active = 0;
    for (int i = 0; i < lanes; ++i) {
      Fiber& fiber = first[backwards ? lanes - 1 - i : i];
      if (fiber.state == State::ready || fiber.state == State::at_simd_call) resume(fiber);
    }
    has_met = meeting.active != 0;
  }
}

}  // namespace

extern "C" {

void stand_in_refuse_uneven_argument() {
  scheduler.fault = "the lanes of a SIMD group give a shuffle different masks or distances";
}

void stand_in_refuse_lane() { scheduler.fault = "a shuffle names a lane beyond the SIMD group"; }

uint32_t stand_in_lane() {
  return scheduler.running->invocation.thread_index_in_threadgroup % simd_width;
}

bool stand_in_coin() {
  static bool side = false;
  return side = !side;
}

void stand_in_barrier() { suspend(State::at_barrier); }

const Meeting* stand_in_meet(uint32_t function, const uint32_t* words, uint32_t count) {
  const uint32_t thread = scheduler.running->invocation.thread_index_in_threadgroup;
  SimdGroup& group = scheduler.simd_groups[thread / simd_width];
  Meeting& meeting = group.meetings[group.current];
  if (meeting.active != 0 && group.function != function) {
    scheduler.fault = "the lanes of a SIMD group are in different SIMD functions";
  }
  group.function = function;
  meeting.active |= 1U << thread % simd_width;
  for (uint32_t i = 0; i < count; ++i) meeting.words[thread % simd_width][i] = words[i];
  suspend(State::at_simd_call);
  return &meeting;
}
}

std::optional<std::string> run_threadgroup(const Kernel& kernel, const Invocation& group,
                                           bool backwards) {
  const int threads = static_cast<int>(group.threads_per_threadgroup[0]);
  const int simd_groups = (threads + simd_width - 1) / simd_width;
  const std::span fibers = std::span(scheduler.fibers).first(threads);
  scheduler.kernel = &kernel;
  scheduler.fault = nullptr;
  for (int i = 0; i < threads; ++i) {
    fibers[i].invocation = group;
    fibers[i].invocation.thread_index_in_threadgroup = i;
    fibers[i].state = State::ready;
  }
  for (int waiting = threads; waiting > 0;) {
    for (int i = 0; i < simd_groups; ++i) {
      const int number = backwards ? simd_groups - 1 - i : i;
      run_simd_group(number, std::min(simd_width, threads - number * simd_width), backwards);
    }
    waiting = 0;
    for (Fiber& fiber : fibers) {
      if (fiber.state != State::at_barrier) continue;
      fiber.state = State::ready;
      ++waiting;
    }
    if (waiting % threads != 0) scheduler.fault = "only some threads reach a threadgroup barrier";
  }
  if (scheduler.fault == nullptr) return std::nullopt;
  return scheduler.fault;
}

}  // namespace lanewise::stand_in
