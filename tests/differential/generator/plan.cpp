#include "differential/generator/plan.h"

#include <algorithm>

namespace lanewise::differential {
namespace {

void choose_launch(Dice& dice, Plan& plan) {
  const int threads = dice.one_in(40) ? dice.pick({256, 1000, 1024})
                                      : dice.pick({1, 1, 2, 20, 32, 32, 33, 64, 64, 75, 96, 128});
  const Grid few = dice.pick<Grid>({{1}, {2}, {3}, {2, 2}, {1, 3}, {2, 1, 2}, {1, 1, 2}});
  const Grid many = dice.pick<Grid>({{7}, {3, 4}, {2, 3, 2}});
  plan.shape = {.groups = threads <= 2 ? many : few, .threads = threads};
  if (threads > 128) plan.shape.groups = 1;
  if (dice.one_in(3)) plan.shape.shared_bytes = threads * dynamic_bytes_per_thread;
  plan.has_fixed_threads = !dice.one_in(4);
  if (!plan.has_fixed_threads && !dice.one_in(3)) {
    plan.max_threads = std::min(threads + dice.pick({0, 12, 64}), 1024);
  }
  plan.index_type = dice.one_in(2) ? i64 : i32;
}

void choose_types(Dice& dice, Plan& plan) {
  plan.dtypes = {i32};
  for (int i = dice.between(2, 3); i > 0; --i) {
    plan.dtypes.push_back(any_dtype(dice, plan.features));
  }
  plan.widths = {1};
  plan.statements = dice.between(8, plan.theme == Theme::control ? 40 : 24);
  if (plan.theme == Theme::control || plan.theme == Theme::indices) return;
  const bool is_alone = plan.has_fixed_threads && plan.shape.threads == 1;
  if (plan.theme == Theme::memory || !dice.one_in(4))
    plan.widths.push_back(dice.pick({2, 2, 3, 4}));
  if (is_alone ? !dice.one_in(4) : dice.one_in(6)) {
    const int wide = is_alone ? dice.pick({7, 8, 16, 16, 24, 33, 64}) : dice.pick({5, 6, 8, 16});
    plan.widths.push_back(is_alone && dice.one_in(20) ? 256 : wide);
    // Compile time grows with the width.
    plan.statements = std::min(plan.statements, 3 + (is_alone ? 200 : 40) / plan.widths.back());
  }
}

/// Chooses the layout, the alignment and the strides, and fills the buffer.
void lay_out(Dice& dice, TensorPlan& tensor) {
  constexpr int margin = 16;
  const int size = size_of(tensor.dtype);
  const int rank = tensor.shape.size();
  using enum Layout;
  const Layout layout = dice.pick({contiguous, contiguous, contiguous, rows, rows, strided});
  int aligned = layout == strided ? 1 : std::max(dice.pick({1, 4, 8, 16, 16}) / size, 1);
  while (layout == contiguous && rank > 1 && tensor.shape.back() % aligned != 0) {
    aligned /= 2;
  }
  tensor.spec = {.rank = rank, .layout = layout, .alignment = aligned * size};
  tensor.offset = margin + aligned;
  tensor.strides = tensor.shape;
  int64_t span = layout == strided ? dice.between(1, 2) : 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const bool may_flip = layout == strided || (layout == rows && axis < rank - 1);
    const bool flips = may_flip && dice.one_in(3);
    tensor.strides[axis] = flips ? -span : span;
    if (flips) tensor.offset += span * (tensor.shape[axis] - 1);
    span *= tensor.shape[axis];
    if (layout != contiguous) span += aligned - span % aligned;
  }
  tensor.buffer.resize(span + aligned + 2 * margin);
  // Sums of small whole numbers are the same in any order.
  if (tensor.role == Role::tally && is_float(tensor.dtype)) return;
  for (Bits& element : tensor.buffer) element = any_element(dice, tensor.dtype);
}

void choose_tensors(Dice& dice, Plan& plan) {
  const int64_t groups = Dims(plan.shape.groups.groups).product();
  const int64_t threads = plan.shape.threads;
  const auto add = [&](const std::string& name, TensorPlan tensor) {
    tensor.name = name + std::to_string(plan.tensors.size());
    lay_out(dice, tensor);
    plan.tensors.push_back(std::move(tensor));
  };
  for (const DType dtype : plan.dtypes) {
    const int length = dice.pick({40, 64, 100, 129, 300}) + plan.widths.back();
    const Dims shape = dice.pick<Dims>({{length}, {length}, {3, length}, {2, 3, length}});
    add("input", {.dtype = dtype, .shape = shape});
  }
  for (const Role role : {Role::owned, Role::board}) {
    const DType dtype = dice.pick(plan.dtypes);
    const int chunk = dice.pick(plan.widths);
    const Dims shape =
        role == Role::owned ? Dims{groups, 2, threads * chunk} : Dims{groups, threads * chunk};
    add(role == Role::owned ? "owned" : "board", {.role = role,
                                                  .dtype = dtype,
                                                  .shape = shape,
                                                  .chunk = chunk,
                                                  .has_alias = dice.one_in(4)});
  }
  const DType counted = plan.features.has_64_bit_atomics && plan.features.has_f64 && dice.one_in(2)
                            ? dice.pick({i64, u64, f64})
                            : dice.pick({i32, u32, f32});
  const Combine combine = is_float(counted) ? Combine::add : any_combine(dice, counted);
  add("tally", {.role = Role::tally, .dtype = counted, .shape = {37}, .combine = combine});
  for (const int width : plan.widths) {
    add("digest",
        {.role = Role::digest, .dtype = u32, .shape = {groups * threads * width}, .chunk = width});
  }
}

}  // namespace

DType any_dtype(Dice& dice, const Features& features) {
  const DType dtype = all_dtypes.at(dice.below(all_dtypes.size()));
  return dtype == f64 && !features.has_f64 ? f32 : dtype;
}

Bits any_element(Dice& dice, DType dtype) {
  static const std::vector<std::vector<Bits>> edges = [] {
    std::vector<std::vector<Bits>> all;
    for (const DType each : all_dtypes) all.push_back(edge_values(each));
    return all;
  }();
  if (dice.one_in(3)) return dice.pick(edges[static_cast<size_t>(dtype)]);
  if (dice.one_in(2)) return wrapped(dtype, dice.bits());
  if (is_float(dtype)) return nearest(dtype, dice.between(-600, 600) / 24.0);
  return wrapped(dtype, dice.between(-8, 40));
}

Combine any_combine(Dice& dice, DType dtype) {
  using enum Combine;
  if (is_float(dtype)) return dice.pick({add, min, max});
  if (dtype == boolean) return dice.pick({bit_and, bit_or, bit_xor});
  return dice.pick({add, min, max, bit_and, bit_or, bit_xor});
}

Plan make_plan(Dice& dice, const Features& features) {
  using enum Theme;
  Plan plan{features, dice.pick({arithmetic, indices, memory, control, everything})};
  choose_launch(dice, plan);
  choose_types(dice, plan);
  choose_tensors(dice, plan);
  for (const DType dtype : plan.dtypes) {
    plan.scalars.push_back({"scalar" + std::to_string(plan.scalars.size()), dtype,
                            any_element(dice, dtype), dice.one_in(4)});
  }
  return plan;
}

}  // namespace lanewise::differential
