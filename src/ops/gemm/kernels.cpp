#include "ops/gemm/kernels.h"

#include <utility>

#include "base/arithmetic.h"
#include "ops/gemm/int8_activations.h"
#include "ops/gemm/plan.h"

namespace lanewise::ops::gemm {
namespace {

template <class Loop>
void trace_loop(Kernel& k, const std::pair<Loop, Spec>& kernel) {
  k.index_type(kernel.second.index_type);
  kernel.first.trace(k, kernel.second);
}

}  // namespace

KernelDef kernel_of(Spec spec, const MainLoop& loop) {
  const auto define = [&]<class Loop>(const Loop& held) {
    return define_kernel(Loop::name, trace_loop<Loop>, {held, std::move(spec)});
  };
  return std::visit(define, loop);
}

void register_kernels(Registry& registry) {
  constexpr int64_t side = 4096;
  const std::vector<DType> floats{f32, f16, bf16};
  const auto add = [&](const char* name, const char* summary, int64_t m, bool is_packed,
                       Plan (*plan)(const Tuning&, const Spec&, const Problem&)) {
    registry.add({name, summary, floats, [=](DType dtype, const Target& target) {
                    const int rank = is_packed ? 2 : 3;
                    Spec spec{.a = {{dtype}, rank}, .b = {{dtype}}, .epilogue = {{dtype}, rank}};
                    if (is_packed) spec.format = WeightFormat::named("q4_0");
                    const Problem problem{
                        .m = m, .n = side, .k = side, .out_allows_tma = is_half(dtype)};
                    return kernel_of(spec, plan(Tuning(target), spec, problem).loop);
                  }});
  };
  add(TiledGemm::name, "a times the transpose of b, in tiles", side, false, plan_tiled_gemm);
  add(Gemv::name, "one row times the transpose of b", 1, false, plan_gemv);
  add(OrderedGemv::name, "one row times the transpose of b, summed as a CPU's tiles are", 1, false,
      plan_ordered_gemv);
  add(SplitKReduce::name, "the sum of a GEMM's split-K partials", 1, false,
      [](const auto&... /*unused*/) { return Plan{SplitKReduce{}}; });
  add(QuantGemv::name, "one row times the transpose of packed q4_0", 1, true, plan_quant_gemv);
  add(DequantGemm::name, "many rows times the transpose of packed q4_0", side, true,
      plan_dequant_gemm);
  registry.add({"linear_quantize_activations",
                "activations quantized to int8, for linear_quant_gemv", floats,
                [](DType dtype, const Target& target) {
                  return quantize_activations_kernel({.x = {dtype}, .simt = target.simt});
                }});
  registry.add({"experts_sort",
                "MoE choices sorted by expert",
                {i32, i64, u32},
                [](DType dtype, const Target& target) {
                  return expert_sort_kernel(target.simt, dtype, i32);
                }});
}

}  // namespace lanewise::ops::gemm
