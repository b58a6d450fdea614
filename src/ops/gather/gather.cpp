#include <algorithm>

#include <lanewise/ops/gather.h>
#include <lanewise/ops/permute.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/axes.h"
#include "ops/checks.h"
#include "ops/gather/kernels.h"
#include "runtime/cost.h"

namespace lanewise {
namespace ops {
namespace {

/// The three views in the form that kernels.h describes.
struct GatherViews {
  /// Takes views that have the indexed axis last, and agree on all other axes.
  GatherViews(Tensor table_view, Tensor index_view, Tensor dense_view)
      : table(std::move(table_view)), indices(std::move(index_view)), dense(std::move(dense_view)) {
    if (table.dtype() == dense.dtype()) {
      table = as_bits(table);
      dense = as_bits(dense);
    }
    collapse({&table, &indices, &dense}, 1);
    const int innermost = dense.rank() - 2;
    const bool has_rows = dense.stride(innermost) == 1 || table.stride(innermost) == 1;
    for (Tensor* view : {&table, &indices, &dense})
      *view = has_rows ? move_axis(*view, innermost, -1) : with_unit_axis(*view);
    collapse({&table, &indices, &dense}, 2);
  }

  bool is_elementwise() const { return indices.extent(-1) > 1 && indices.stride(-1) != 0; }

  /// Only as many elements of the table are touched as "dense" has.
  double moved_bytes() const {
    const auto picked = static_cast<double>(dense.size() * size_of(table.dtype()));
    return runtime::distinct_bytes(indices) + runtime::distinct_bytes(dense) +
           std::min(picked, runtime::distinct_bytes(table));
  }

  Tensor table;
  Tensor indices;
  Tensor dense;
};

struct GatherPlan {
  GatherSpec spec;
  Cut cut;
};

GatherPlan plan_gather(const Tuning& tuning, const GatherViews& views, bool is_elementwise) {
  RowWork work = RowWork::on(tuning, {&views.dense, &views.table});
  work.form.index_type = tuning.index_type({&views.dense, &views.table, &views.indices});
  work.may_stripe = false;
  work.may_use_vectors = !is_elementwise;
  const auto [walk, cut] = plan_row_walk(tuning, work);
  return {{walk, views.table.dtype(), views.dense.dtype(), views.indices.dtype(), is_elementwise},
          cut};
}

void launch_gather(Commands& commands, const GatherViews& views) {
  const auto [spec, cut] = plan_gather(Tuning(commands), views, views.is_elementwise());
  const runtime::OpCost cost(commands, views.table, {.bytes = views.moved_bytes()});
  cut.record(commands, gather_kernel(spec),
             {{"indices", views.indices}, {"table", views.table}, {"dense", views.dense}});
}

void launch_scatter(Commands& commands, const GatherViews& views) {
  const Tuning tuning(commands);
  Dims shape = views.table.shape();
  if (!views.is_elementwise()) shape.back() = 1;
  const Tensor claims = commands.scratch(u32, shape);
  commands.zero(claims);

  GatherViews claiming = views;
  claiming.table = claims;
  claiming.indices = claiming.dense = views.indices.slice(-1, 0, shape.back());
  const GatherPlan first = plan_gather(tuning, claiming, true);
  first.cut.record(commands, claim_kernel(first.spec),
                   {{"indices", claiming.indices}, {"claims", claims}});

  const auto [spec, cut] = plan_gather(tuning, views, views.is_elementwise());
  const runtime::OpCost cost(commands, views.table, {.bytes = views.moved_bytes()});
  cut.record(commands, scatter_kernel(spec),
             {{"indices", views.indices},
              {"claims", claims},
              {"dense", views.dense},
              {"table", views.table}});
}

void check_entries(const Checks& checks, int64_t entries, int64_t gathered) {
  if (entries == 0 && gathered > 0)
    refuse("{}: the indexed axis is empty, so no index is valid", checks.op());
}

/// Validates the indices and broadcasts them to the shape of the gather's result.
Tensor checked_indices(const Checks& checks, const Tensor& x, const Tensor& indices, int axis) {
  checks.input({"x", x});
  checks.index_input({"indices", indices});
  axis = runtime::checked_axis(checks.op(), axis, x.rank());
  if (indices.rank() != 1 && indices.rank() != x.rank()) {
    refuse("{}: 'indices' has the shape {}, but must be a list or have the rank of 'x', {}",
           checks.op(), indices.shape(), x.rank());
  }
  Tensor aligned = indices;
  if (indices.rank() == 1) {
    for (int later = axis + 1; later < x.rank(); ++later) aligned = with_unit_axis(aligned);
  }
  Dims shape = x.shape();
  shape[axis] = indices.extent(indices.rank() == 1 ? 0 : axis);
  check_entries(checks, x.extent(axis), shape.product());
  return checks.broadcast({"indices", aligned}, shape);
}

void check_gather_output(const Checks& checks, const NamedTensor& from, const NamedTensor& indices,
                         const Tensor& out, const Dims& shape) {
  const DType dtype = from.tensor.dtype();
  if (dtype == f32 || is_half(dtype)) {
    checks.float_output({"out", out}, shape);
  } else {
    checks.output({"out", out}, dtype, shape);
  }
  checks.apart(from, {"out", out});
  checks.apart(indices, {"out", out});
}

Dims embedded_shape(const Checks& checks, const Tensor& table, const Tensor& ids) {
  checks.input({"table", table});
  checks.index_input({"ids", ids});
  if (table.rank() != 2)
    refuse("embedding: 'table' has the shape {}, but must be [vocabulary, size]", table.shape());
  Dims shape = ids.shape();
  shape.push_back(table.extent(1));
  check_entries(checks, table.extent(0), shape.product());
  return shape;
}

Tensor with_axis_last(const Tensor& tensor, int axis) {
  return move_axis(tensor, axis < 0 ? axis + tensor.rank() : axis, -1);
}

}  // namespace

void register_gather_kernels(Registry& registry) {
  const auto add = [&](const char* name, const char* summary,
                       KernelDef (*kernel)(const GatherSpec&), int64_t length) {
    registry.add({name, summary, {u32, u8, u16, u64}, [=](DType dtype, const Target& target) {
                    const RowWork work{.dtype = dtype, .length = length, .form = {.rank = 3}};
                    return kernel(
                        {plan_row_walk(Tuning(target), work).walk, dtype, dtype, i64, length == 1});
                  }});
  };
  add("gather", "the rows of a table that indices name", gather_kernel, 4096);
  add("scatter_claim", "the last index that names each row of a table", claim_kernel, 1);
  add("scatter", "rows written to the places that they have claimed", scatter_kernel, 4096);
}

}  // namespace ops

Tensor gather(Commands& commands, const Tensor& x, const Tensor& indices, int axis) {
  const Dims shape = ops::checked_indices({"gather", commands}, x, indices, axis).shape();
  Tensor out = commands.allocate(x.dtype(), shape);
  gather(commands, x, indices, axis, out);
  return out;
}

void gather(Commands& commands, const Tensor& x, const Tensor& indices, int axis,
            const Tensor& out) {
  const ops::Checks checks("gather", commands);
  const Tensor broadcast_indices = ops::checked_indices(checks, x, indices, axis);
  ops::check_gather_output(checks, {"x", x}, {"indices", indices}, out, broadcast_indices.shape());
  if (out.size() == 0) return;
  ops::launch_gather(commands,
                     {ops::with_axis_last(x, axis), ops::with_axis_last(broadcast_indices, axis),
                      ops::with_axis_last(out, axis)});
}

Tensor embedding(Commands& commands, const Tensor& table, const Tensor& ids) {
  const Dims shape = ops::embedded_shape({"embedding", commands}, table, ids);
  Tensor out = commands.allocate(table.dtype(), shape);
  embedding(commands, table, ids, out);
  return out;
}

void embedding(Commands& commands, const Tensor& table, const Tensor& ids, const Tensor& out) {
  const ops::Checks checks("embedding", commands);
  const Dims shape = ops::embedded_shape(checks, table, ids);
  ops::check_gather_output(checks, {"table", table}, {"ids", ids}, out, shape);
  if (out.size() == 0) return;
  // Express it as a gather along the last axis, from the table broadcast to [ids..., size,
  // vocabulary] with one index per row.
  Dims copies = shape;
  copies.push_back(table.extent(0));
  ops::launch_gather(commands, {table.permuted({1, 0}).broadcast_to(copies),
                                ops::with_unit_axis(ops::with_unit_axis(ids).broadcast_to(shape)),
                                ops::with_unit_axis(out)});
}

Tensor scatter(Commands& commands, const Tensor& x, const Tensor& indices, const Tensor& values,
               int axis) {
  ops::Checks("scatter", commands).input({"x", x});
  Tensor out = commands.allocate(x.dtype(), x.shape());
  scatter(commands, x, indices, values, axis, out);
  return out;
}

void scatter(Commands& commands, const Tensor& x, const Tensor& indices, const Tensor& values,
             int axis, const Tensor& out) {
  const ops::Checks checks("scatter", commands);
  const Tensor broadcast_indices = ops::checked_indices(checks, x, indices, axis);
  if (broadcast_indices.extent(axis) > UINT32_MAX)
    refuse("scatter: there are {} indices along the axis, but must be fewer than 2^32",
           broadcast_indices.extent(axis));
  checks.input({"values", values}, x.dtype());
  const Tensor dense = checks.broadcast({"values", values}, broadcast_indices.shape());
  checks.output({"out", out}, x.dtype(), x.shape());
  checks.apart_or_same({"x", x}, {"out", out});
  checks.apart({"indices", indices}, {"out", out});
  checks.apart({"values", values}, {"out", out});
  commands.all_or_nothing([&] {
    if (!runtime::is_same_view(x, out)) copy(commands, x, out);
    if (broadcast_indices.size() == 0) return;
    ops::launch_scatter(
        commands, {ops::with_axis_last(out, axis), ops::with_axis_last(broadcast_indices, axis),
                   ops::with_axis_last(dense, axis)});
  });
}

}  // namespace lanewise
