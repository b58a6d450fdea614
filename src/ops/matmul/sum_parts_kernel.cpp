// The second half of a product that was split along K. It adds the parts in order, so the result is
// the same on every run.

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "ops/matmul/kernels.h"

namespace lanewise::ops {
namespace {

void sum_parts(Kernel& k, const SumPartsSpec& s) {
  constexpr int width = SumPartsSpec::width;
  constexpr int in_flight = 4;
  k.index_type(s.index_type);
  const View parts = k.in("parts", f32, {.rank = 3, .alignment = 16});
  const Result result(k, s.result);
  k.threads(SumPartsSpec::threads);
  k.describe_launch(
      fmt::format("parts is [splits, rows of out, columns rounded up to {0}]. Along x, a thread "
                  "for each {0} elements of a split.",
                  width));
  let_later_launches_start();

  const Val row = global_id() * width / parts.extent(2);
  const Val column = global_id() * width - row * parts.extent(2);
  wait_for_earlier_launches();
  return_if(row >= parts.extent(1));

  Var sums = splat(0.f, width);
  for (const Val first : range(0, parts.extent(0), in_flight)) {
    std::vector<Val> loaded;
    for (int i = 0; i < in_flight; ++i) {
      loaded.push_back(parts[first + i][row].load(
          column, {.width = width, .mask = first + i < parts.extent(0)}));
    }
    for (const Val& part : loaded) sums += part;
  }
  result.store(sums, row, column);
}

}  // namespace

KernelDef sum_parts_kernel(const SumPartsSpec& spec) {
  return define_kernel("matmul_sum_parts", sum_parts, spec);
}

}  // namespace lanewise::ops
