// RMSNorm, LayerNorm and L2 norm in one kernel, with a fused residual add, weight, bias and SiLU
// gate. The threads that share a row reduce its sum of squares in f32, and then scale and store it.
// The row stays in registers between the passes, unless it is so long that the walk `loops` and
// reads it again.
//
// LayerNorm first reduces the mean and subtracts it, because the one-pass variance E[x^2] - E[x]^2
// suffers catastrophic cancellation.
//
// Launch: the grid that `plan_row_walk` gives for `spec.walk`. A row is never split across groups
// (thread blocks).

#include <lanewise/dsl.h>
#include <lanewise/tile/activations.h>

#include "ops/norm/kernels.h"

namespace lanewise::ops {
namespace {

/// In a decode step the weight is not in cache, and its load would follow the reduction.
void prefetch_first_row(const View& weight) {
  const int sector = 32 / size_of(weight.dtype());
  const Val end = select(group_id() == 0, weight.extent(-1), 0);
  for (const Val i : range(to_index(thread_id() * sector), end, to_index(group_size() * sector))
                         .unguarded()
                         .unrolled(1))
    prefetch(weight.row(0), i);
}

void norm(Kernel& k, const NormSpec& spec) {
  const RowWalk& walk = spec.walk;
  declare_walk(k, walk);
  const auto optional_input = [&](std::string_view name, std::optional<DType> dtype) {
    if (!k.variant(name, dtype.has_value())) return std::optional<View>();
    return std::optional(k.in(name, *dtype, walk.view()));
  };
  const View x = k.in("x", spec.dtype, walk.view());
  const auto weight = optional_input("weight", spec.weight);
  const auto bias = optional_input("bias", spec.bias);
  const auto residual = optional_input("residual", spec.residual);
  const auto gate = optional_input("gate", spec.gate);
  const View out = k.out("out", spec.out_dtype, walk.view("x"));
  const auto sum =
      spec.sum ? std::optional(k.out("sum", *spec.sum, walk.view("residual"))) : std::nullopt;
  const Val eps = k.scalar("eps", f32);
  const Val weight_offset = k.scalar("weight_offset", f32);
  k.variant("loops", walk.shape.loops);
  let_later_launches_start();
  if (weight && k.target().has_early_start) prefetch_first_row(*weight);
  wait_for_earlier_launches();

  for_each_row(walk, x, [&](const RowPart& part) {
    const Row& row = part.elements;
    const auto read = [&](const RowChunk& chunk, const View& view) {
      return cast(chunk.load(view.row(part.row)), f32);
    };
    const Row::Values added = row.hold([&](const RowChunk& chunk) {
      if (!residual) return read(chunk, x);
      return cast(cast(read(chunk, x) + read(chunk, *residual), residual->dtype()), f32);
    });
    const auto gated = [&](const RowChunk& chunk) {
      return added(chunk) * silu(read(chunk, *gate));
    };
    const Row::Values input = spec.gates_first ? row.hold(gated) : added;

    const Fold add(Combine::add, f32);
    const Val count = spec.norm == Norm::l2 ? Val(1.f) : cast(x.extent(-1), f32);
    const auto mean =
        spec.norm == Norm::layer ? std::optional(row.reduce(input, add) / count) : std::nullopt;
    const auto centred = [&](const RowChunk& chunk) {
      return mean ? input(chunk) - *mean : input(chunk);
    };
    const Val squares = row.reduce(
        [&](const RowChunk& chunk) {
          // A CPU's streaming stores need aligned rows. For other rows, prefetch the output
          // instead.
          if (!walk.is_aligned) chunk.prefetch(out.row(part.row));
          const Val values = centred(chunk);
          return values * values;
        },
        add);
    const Val scale = rsqrt(squares / count + eps);

    row.for_each([&](const RowChunk& chunk) {
      Var result = centred(chunk) * scale;
      if (weight) result *= read(chunk, *weight) + weight_offset;
      if (bias) result += read(chunk, *bias);
      if (gate && !spec.gates_first) result *= silu(read(chunk, *gate));
      if (sum) chunk.store(sum->row(part.row), cast(added(chunk), sum->dtype()));
      chunk.store(out.row(part.row), cast(result, spec.out_dtype), walk.cache);
    });
  });
}

}  // namespace

std::string_view name_of(Norm norm) {
  if (norm == Norm::rms) return "rms_norm";
  return norm == Norm::layer ? "layer_norm" : "l2_norm";
}

KernelDef norm_kernel(const NormSpec& spec) {
  return define_kernel(name_of(spec.norm), norm, spec);
}

}  // namespace lanewise::ops
