// A counting sort of MoE choices by expert, in one launch. Each group scans all the choices, so
// groups need not communicate. The choices of lower experts give its offset, and a prefix sum over
// its threads gives the place of each of its own.
//
// Launch: along x, a group per expert.

#include <lanewise/dsl.h>
#include <lanewise/tile/reduce.h>
#include <lanewise/tile/scan.h>

#include "ops/gemm/loaders.h"
#include "ops/tuning.h"

namespace lanewise::ops::gemm {
namespace {

struct ExpertSortSpec {
  DType experts_dtype = i32;
  int threads = 1;
  DType index_type = i32;

  bool operator==(const ExpertSortSpec&) const = default;
};

void expert_sort(Kernel& k, const ExpertSortSpec& s) {
  k.index_type(s.index_type);
  const View experts = k.in("experts", s.experts_dtype, {2, Layout::strided});
  const View order = k.out("order", i32);
  const View starts = k.out("starts", i32);
  k.threads(s.threads);
  k.describe_launch("Along x, a group for each expert.");
  let_later_launches_start();
  wait_for_earlier_launches();

  const Val own = to_index(group_id());
  const Val count = to_index(group_count());
  const Val share = ceil_div(experts.size(), s.threads);
  const Val first = to_index(thread_id()) * share;
  const Val end = min(first + share, experts.size());
  Var lower_and_own = splat(0, 2);
  for (const Val choice : range(first, end)) {
    const Val expert = checked_expert(experts, choice, count, own == 0);
    lower_and_own += cast(pack({expert < own, expert == own}), i32);
  }
  const auto [before, total] = group_scan(lower_and_own, Fold(Combine::add, i32));
  Var next = total.element(0) + before.element(1);
  for (const Val choice : range(first, end)) {
    when(checked_expert(experts, choice, count, Val(false)) == own, [&] {
      order.store(next, cast(choice, i32));
      next += 1;
    });
  }
  starts.store(own + 1, sum(total), {.mask = thread_id() == 0});
  starts.store(0, 0, {.mask = (thread_id() == 0) & (own == 0)});
}

}  // namespace

KernelDef expert_sort_kernel(bool simt, DType experts_dtype, DType index_type) {
  return define_kernel("experts_sort", expert_sort, {experts_dtype, simt ? 512 : 1, index_type});
}

SortedChoices sort_by_expert(Commands& commands, const Tensor& experts, int64_t count) {
  const Tuning tuning(commands);
  SortedChoices groups{commands.scratch(i32, {experts.size()}), commands.scratch(i32, {count + 1})};
  commands.launch(expert_sort_kernel(tuning.simt(), experts.dtype(), tuning.index_type({&experts})),
                  {count},
                  {{"experts", experts}, {"order", groups.order}, {"starts", groups.starts}});
  return groups;
}

}  // namespace lanewise::ops::gemm
