// Dropping things while the device still has work that uses them.

#include <random>

#include <lanewise/runtime/graph.h>

#include "runtime/affine.h"
#include "support/late_device.h"
#include "support/threads.h"

namespace lanewise {
namespace {

using InFlight = OnEachQueue;
INSTANTIATE_TEST_SUITE_P(, InFlight, OnEachQueue::queues(), OnEachQueue::name_of_test);

KernelDef new_closure() {
  return define_kernel("closure", [](Kernel& k) { affine(k, i32); });
}

TEST_P(InFlight, WorkOutlivesAllThatDescribedIt) {
  for (const bool as_graph : {false, true}) {
    const Tensor result = poisoned(i32, {100}, device());
    {
      Commands commands(device());
      const Tensor scratch = commands.scratch(i32, {100});
      commands.copy(upload(counting(100), device()), scratch);
      commands.launch(new_closure(), {2},
                      {{"x", scratch}, {"scale", 1}, {"shift", upload<int32_t>({5}, device())}});
      commands.copy(scratch, result);
      const SubmitOptions timed{.timed = true};
      const Submission submission =
          as_graph ? Graph(commands).replay(timed) : commands.submit(timed);
      EXPECT_TRUE(!is_late() || !submission.is_done());
    }
    // These take the dropped blocks, and the dropped kernel's place in the cache.
    const std::array heirs{Tensor::zeros(device(), i32, {100}),
                           Tensor::zeros(device(), i32, {100})};
    device().compile(std::array{new_closure()});
    device().trim_memory();
    EXPECT_EQ(result.to_vector<int32_t>(), counting(100, 5));
    for (const Tensor& heir : heirs) EXPECT_EQ(heir.to_vector<int32_t>(), std::vector(100, 0));
  }
}

/// Takes seeded steps with a few tensors, and knows what each should hold. It seldom waits.
class Juggler {
 public:
  Juggler(const Device& device, uint32_t seed) : commands_(device), random_(seed) {
    for (Slot& slot : slots_) renew(slot);
  }

  void step() {
    Slot& slot = slots_[random_() % slots_.size()];
    const Slot& other = slots_[random_() % slots_.size()];
    switch (random_() % 16) {
      case 0: return check(slot);
      case 1: return commands_.device().trim_memory();
      case 2: return abandon_work(slot);
      case 3:
      case 4: return renew(slot);
      case 5:
      case 6: Graph(commands_).replay(); return;
      case 7:
      case 8: commands_.submit({.timed = random_() % 2 == 0}); return;
      default: slot = derived_from(other);
    }
  }

  void check_all() {
    for (const Slot& slot : slots_) check(slot);
  }

 private:
  struct Slot {
    Tensor tensor;
    int32_t first = 0;  // The elements count up from this.
  };

  void renew(Slot& slot) {
    slot = {Tensor::empty(commands_.device(), i32, {64 << random_() % 3})};
    commands_.copy(counted_.slice(0, 0, slot.tensor.size()), slot.tensor);
  }

  Slot derived_from(const Slot& source) {
    const Tensor scratch = commands_.scratch(i32, source.tensor.shape());
    const Tensor result = Tensor::empty(commands_.device(), i32, source.tensor.shape());
    const auto shift = static_cast<int32_t>(random_() % 100);
    commands_.copy(source.tensor, scratch);
    record_affine(commands_, scratch, 1, shift);
    commands_.copy(scratch, result);
    return {result, source.first + shift};
  }

  void abandon_work(const Slot& slot) const {
    Commands never_submitted(commands_.device());
    never_submitted.zero(slot.tensor);
    never_submitted.zero(never_submitted.scratch(i32, slot.tensor.shape()));
  }

  void check(const Slot& slot) {
    commands_.submit();
    ASSERT_EQ(slot.tensor.to_vector<int32_t>(), counting(slot.tensor.size(), slot.first));
  }

  Commands commands_;
  std::mt19937 random_;
  Tensor counted_ = upload(counting(256), commands_.device());
  std::array<Slot, 5> slots_;
};

TEST_P(InFlight, TensorsListsAndGraphsMayBeDroppedInAnyOrder) {
  const auto juggle = [&](int seed) {
    SCOPED_TRACE(seed);
    Juggler juggler(device(), seed);
    for (int step = 0; step < rounds(200) && !HasFailure(); ++step) juggler.step();
    juggler.check_all();
  };
  juggle(stress_threads);  // Alone, no other thread's wait cuts the flights short.
  on_eight_threads(juggle);
}

TEST(LateDevice, FinishesItsWorkWhenItIsDropped) {
  if (const auto reason = why_no_cpu()) GTEST_SKIP() << *reason;
  std::vector<int32_t> values = counting(64);
  {
    const Device device = open_late_device();
    Commands commands(device);
    record_affine(commands, Tensor::wrap(device, {values.data(), i32, {64}}), 1, 3);
    commands.submit();
    EXPECT_EQ(values, counting(64));
  }
  EXPECT_EQ(values, counting(64, 3));
}

}  // namespace
}  // namespace lanewise
