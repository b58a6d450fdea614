// On a GPU, argmax is the product's epilogue, so greedy decoding never stores the logits. Each site
// packs its best (value, column) into a u64 and applies an atomic max to one of its row's slots. A
// maximum does not depend on order, so the result is deterministic. A second kernel, with a group
// for each row, reduces the slots.

#include <array>

#include <lanewise/dsl.h>
#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/linear.h>
#include <lanewise/tile/reduce.h>
#include <lanewise/tile/sort_key.h>

#include "base/fail.h"
#include "ops/axes.h"
#include "ops/costs.h"
#include "ops/linear/arguments.h"

namespace lanewise {
namespace {

namespace gemm = ops::gemm;

constexpr int argmax_slots = 256;  // With many slots, few atomics contend for one.
constexpr uint32_t top_bit = 0x80000000U;

Val update_slot(const gemm::Site& site, const Val& values, const gemm::StepInputs& in) {
  const Val keys = bitcast(equating_key(values), u32) ^ top_bit;
  // The column is complemented, so that the lowest column wins a tie.
  const Val entries = cast(keys, u64) << 32 | cast(~cast(site.column(), u32), u64);
  site.combine(in.view("slots"), {site.row(), (group_id() + thread_id()) % argmax_slots}, entries,
               Combine::max, site.exists());
  return values;
}

/// Recovers the f32 from the upper half of a slot's entry, by inverting `equating_key`.
Val value_of(const Val& entry) {
  const Val key = bitcast(cast(entry >> 32, u32) ^ top_bit, i32);
  const Val magnitude = bitcast(abs(key), f32);
  return select(key < 0, -magnitude, magnitude);
}

struct FinalizeSpec {
  DType dtype = i64;
  int rank = 1;  ///< Of the results, which have a last axis of extent 1.
  bool gives_value = false;
  DType index_type = i32;

  bool operator==(const FinalizeSpec&) const = default;
};

void argmax_finalize(Kernel& k, const FinalizeSpec& spec) {
  k.index_type(spec.index_type);
  const ViewSpec results{spec.rank, Layout::strided};
  const View slots = k.in("slots", u64, {.rank = 2});
  const View out = k.out("out", spec.dtype, results);
  k.threads(argmax_slots);
  k.require(slots.extent(1) == argmax_slots, "there must be a slot for each thread");
  k.describe_launch("Along x, a group for each row.");
  let_later_launches_start();
  wait_for_earlier_launches();
  const Val row = to_index(group_id());
  const Val best = group_max(slots[row].load(thread_id()));
  out.row(row).store(0, cast(~cast(best, u32), spec.dtype), {.mask = thread_id() == 0});
  if (k.variant("value", spec.gives_value))
    k.out("value", f32, results).row(row).store(0, value_of(best), {.mask = thread_id() == 0});
}

Tensor as_column(const Tensor& results) {
  return results.defined() ? ops::with_unit_axis(results, -1) : results;
}

void launch_fused_argmax(Commands& commands, gemm::Args args, const ArgmaxResult& out) {
  const Tensor slots = commands.scratch(u64, {out.indices.size(), argmax_slots});
  fill(commands, 0, slots);
  args.add({.apply = update_slot, .stores = true});
  args.add_tensor("slots", gemm::Role::output, slots);
  gemm::launch(commands, std::move(args));
  const Tensor indices = as_column(out.indices);
  const Tensor values = as_column(out.values);
  const FinalizeSpec spec{indices.dtype(), indices.rank(), values.defined(),
                          ops::Tuning(commands).index_type_of(std::array{slots, indices, values})};
  commands.launch(define_kernel("linear_argmax_finalize", argmax_finalize, spec), {indices.size()},
                  {{"slots", slots}, {"out", indices}, {"value", values}});
}

bool fuses_argmax(const ops::Tuning& tuning, const Weights& weights, const Dims& logits) {
  // The dequantizing GEMM has sites of two columns, and so would take too many atomics.
  constexpr int64_t most_quantized_rows = 16;
  const bool takes_few_atomics =
      std::holds_alternative<Tensor>(weights) ||
      (logits.product() / logits.back() <= most_quantized_rows && !gemm::is_reproducible(tuning));
  return tuning.simt() && tuning.target().has_64_bit_atomics && logits.back() <= UINT32_MAX &&
         tuning.get("linear_argmax.fused", takes_few_atomics) != 0;
}

Dims without_last(const Dims& shape) { return shape.without(shape.size() - 1); }

}  // namespace

Tensor linear_argmax(Commands& commands, const Tensor& x, const Weights& weights,
                     const LinearOptions& options) {
  const Dims shape = ops::linear_shape({"linear_argmax", commands}, x, weights, options);
  Tensor out = commands.allocate(i64, without_last(shape));
  linear_argmax(commands, x, weights, out, options);
  return out;
}

void linear_argmax(Commands& commands, const Tensor& x, const Weights& weights, const Tensor& out,
                   const LinearOptions& options) {
  linear_argmax(commands, x, weights, ArgmaxResult{.indices = out}, options);
}

void linear_argmax(Commands& commands, const Tensor& x, const Weights& weights,
                   const ArgmaxResult& out, const LinearOptions& options) {
  const ops::Checks checks("linear_argmax", commands);
  const Dims sums = ops::linear_shape(checks, x, weights, options);
  const Dims shape = gemm::shape_after(checks, sums, options.epilogue);
  if (options.epilogue.stores()) refuse("linear_argmax: the epilogue must return its values");
  if (shape.back() == 0) refuse("linear_argmax: 'weights' has no rows to choose from");
  checks.index_output({"out", out.indices}, without_last(shape), shape.back());
  if (out.values.defined()) checks.output({"values", out.values}, f32, without_last(shape));
  checks.apart({"out", out.indices}, {"values", out.values});

  const bool is_fused = fuses_argmax(ops::Tuning(commands), weights, shape);
  const runtime::OpCost cost = ops::linear_cost(commands, weights, x);
  commands.all_or_nothing([&] {
    gemm::Args args = ops::checked_inputs(checks, x, weights, sums, {}, options);
    const Tensor logits = commands.scratch(f32, is_fused ? Dims{} : shape).broadcast_to(shape);
    args.out = logits;
    if (is_fused) return launch_fused_argmax(commands, std::move(args), out);
    gemm::launch(commands, std::move(args));
    argmax(commands, logits, out, {.axis = -1});
  });
}

}  // namespace lanewise
