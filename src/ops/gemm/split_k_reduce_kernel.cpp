// The second kernel of split-K: it sums the partials and applies the epilogue. The splits are added
// in order and without atomics, so the result is deterministic.
//
// Launch: along x, a thread per `width` elements of one split.

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "ops/gemm/kernels.h"

namespace lanewise::ops::gemm {

void SplitKReduce::trace(Kernel& k, const Spec& p) {
  constexpr int in_flight = 8;
  const View partials = k.in("partials", f32, {.rank = 3, .alignment = 16});
  const GemmEpilogue epilogue(k, p.epilogue);
  k.threads(threads);
  k.describe_launch(
      fmt::format("partials is [splits, rows of out, columns rounded up to {0}]. Along x, a thread "
                  "for each {0} elements of a split.",
                  width));
  let_later_launches_start();

  const Val row = global_id() * width / partials.extent(2);
  const Val column = global_id() * width - row * partials.extent(2);
  wait_for_earlier_launches();
  return_if(row >= partials.extent(1));

  const VectorSite site = epilogue.site(row, column, width, to_index(0));
  const GemmEpilogue::Loaded operands = epilogue.preload(site);
  Var acc = splat(0.f, width);
  for (const Val first : range(0, partials.extent(0), in_flight)) {
    std::vector<Val> loaded;
    for (int i = 0; i < in_flight; ++i) {
      loaded.push_back(partials[first + i][row].load(
          column, {.width = width, .mask = first + i < partials.extent(0)}));
    }
    for (const Val& part : loaded) acc += part;
  }
  epilogue.finish(site, acc, operands);
}

}  // namespace lanewise::ops::gemm
