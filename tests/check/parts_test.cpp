// The tile parts in a device loop, where their shared memory is used again.

#include <lanewise/tile/bitonic.h>
#include <lanewise/tile/reduce.h>

#include "check/trial.h"

namespace lanewise {
namespace {

TEST(Parts, AGroupReductionNeedsNoBarrierOfTheLoops) {
  const auto kernel = [](const Views& v) {
    Var total = Val(0);
    for (const Val round : range(3)) total += group_sum(round);
    v.flags.store(thread_id(), total);
  };
  for (const int threads : {1, 33, 100}) expect_clean({3 * threads}, kernel, {{1, threads}});
}

TEST(Parts, OthersAreCleanWithTheBarrierThatTheyAskFor) {
  const auto kernel = [](const Views& v) {
    v.k.threads(64);
    Var total = Val(0);
    for (const Val round : range(3)) {
      const std::vector<SortItem> items(16, {round - thread_id()});
      total += best_candidate({thread_id() % 7, thread_id()}, 64).index;
      total += bitonic_sort(items, 64)[0].key;
      barrier();
    }
    v.flags.store(thread_id(), total);
  };
  expect_clean({3 * 6 + (0 + 1 + 2) - 3 * 63}, kernel);
}

TEST(Parts, AreReportedWithTheirCallerWithoutIt) {
  const int line = __LINE__ + 4;
  const auto kernel = [](Kernel& k) {
    k.threads(64);
    const View y = k.out("y", i32);
    for (const Val i : range(2)) y.store(thread_id(), best_candidate({i, thread_id()}, 64).index);
  };
  const Tensor y = Tensor::empty(check_device("sm_90a"), i32, {64});
  EXPECT_THAT(error_of(ErrorCode::kernel_fault, [&] { launch(kernel, {1}, {{"y", y}}); }),
              AllOf(HasSubstr("data race on shared array 'partials'"), HasSubstr("called from"),
                    HasSubstr("parts_test.cpp:" + std::to_string(line)),
                    HasSubstr("the variant is across_subgroups")));
}

}  // namespace
}  // namespace lanewise
