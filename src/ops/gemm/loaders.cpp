#include "ops/gemm/loaders.h"

#include <fmt/format.h>

#include <lanewise/dsl.h>

namespace lanewise::ops::gemm {
namespace {

View indexed_by(const View& view, std::span<const Val> position) {
  return position.empty() ? view : indexed_by(view[position[0]], position.subspan(1));
}

}  // namespace

std::vector<Val> batch_position(const View& view, const Val& matrix) {
  std::vector<Val> backwards;
  Var rest = matrix;
  for (int axis = view.rank() - 3; axis > 0; --axis) {
    backwards.push_back(rest % view.extent(axis));
    rest /= view.extent(axis);
  }
  backwards.push_back(rest);
  return {backwards.rbegin(), backwards.rend()};
}

std::vector<Val> DenseLoader::position_of(std::span<const Val> batch) const {
  std::vector<Val> own;
  for (const Val& index : batch.last(view_.rank() - 2))
    own.push_back(min(index, view_.extent(static_cast<int>(own.size())) - 1));
  return own;
}

Val DenseLoader::tile(std::span<const Val> batch, const Val& row, const Val& start,
                      tiles::Shape shape, const tiles::LoadOptions& options) const {
  const std::vector<Val> own = position_of(batch);
  tiles::Corner corner(own.begin(), own.end());
  corner.emplace_back(transposed_ ? start : row);
  corner.emplace_back(transposed_ ? row : start);
  if (!transposed_) return tiles::load(view_, corner, shape, options);
  return tiles::transpose(tiles::load(view_, corner, {shape.columns, shape.rows}, options));
}

View DenseLoader::matrix(std::span<const Val> batch) const {
  return indexed_by(view_, position_of(batch));
}

ColumnBlock ColumnBlock::of_this_group(const DenseLoader& a, const DenseLoader& b, const View& out,
                                       int rows, int columns) {
  Kernel::current().describe_launch(
      fmt::format("a has 1 to {} rows. Along x, a group for each {} columns of each matrix of out.",
                  rows, columns));
  const Val across = ceil_div(b.rows(), columns);
  const Val matrix = to_index(group_id()) / across;
  const std::vector<Val> batch = batch_position(out, matrix);
  return {a.matrix(batch), b.matrix(batch), matrix * a.rows(),
          (to_index(group_id()) - matrix * across) * columns};
}

KSteps::KSteps(Kernel& k, const Spec& spec, const Val& depth, int block_k)
    : all_(ceil_div(depth, block_k)) {
  if (k.variant("split_k", spec.split_k))
    per_split_.emplace(k.scalar("steps_per_split", spec.index_type));
}

Val KSteps::first(const Val& split) const { return per_split_ ? split * *per_split_ : to_index(0); }
Val KSteps::count(const Val& split) const {
  return min(per_split_.value_or(all_), all_ - first(split));
}

std::optional<NormPrologue> NormPrologue::declare(Kernel& k,
                                                  const std::optional<ViewForm>& weight) {
  k.variant("norm", weight.has_value());
  if (!weight) return std::nullopt;
  return NormPrologue{k.in("norm_weight", weight->dtype, weight->spec(1)), k.scalar("eps", f32)};
}

Val NormPrologue::weigh(const Val& x, const Val& weights, Var& squares) {
  const Val wide = cast(x, f32);
  for (int i = 0; i < x.width(); ++i) squares = fma(wide.element(i), wide.element(i), squares);
  return wide * cast(weights, f32);
}

Val NormPrologue::normalize(const Val& acc, const Val& squares) const {
  return acc * fast_rsqrt(fma(squares, fast_reciprocal(cast(weight.extent(0), f32)), eps));
}

Val checked_expert(const View& experts, const Val& choice, const Val& count, const Val& reports) {
  const Val token = choice / experts.extent(1);
  const Val expert = experts[token].load(choice - token * experts.extent(1));
  const Val exists = cast(cast(expert, i64), u64) < cast(count, u64);
  assert_that(exists | !reports, "the expert {} is not one of the {}", {expert, count});
  return select(exists, to_index(expert), 0);
}

Tokens Tokens::of_this_group(Kernel& k, const Spec& spec, const Val& matrices, const Val& rows) {
  k.variant("grouped", spec.rows == Rows::moe_grouped);
  if (spec.rows == Rows::all) return {to_index(0), to_index(0), rows};
  const Val uses = k.scalar("uses", spec.index_type);
  const Val y = to_index(group_id(1));
  if (spec.rows == Rows::moe_indexed) {
    const View experts = k.in("experts", spec.experts_dtype, {2, Layout::strided});
    const Val reports = (group_id() == 0) & (thread_id() == 0);
    return {checked_expert(experts, y, matrices, reports), y, y + 1, {}, uses};
  }
  const View starts = k.in("starts", i32);
  return {y, to_index(starts.load(y)), to_index(starts.load(y + 1)), k.in("order", i32), uses};
}

Val Tokens::exists(const Val& token) const { return token < end; }

Val Tokens::out_row(const Val& token) const {
  const Val real = min(token, end - 1);
  return order ? to_index(order->load(real)) : real;
}

Val Tokens::x_row(const Val& token) const { return uses ? out_row(token) / *uses : out_row(token); }

void Tokens::for_each_block(int size, const std::function<void(const Val&)>& body) const {
  const Val share = ceil_div(ceil_div(end - first, size), to_index(group_count(2))) * size;
  const Val start = first + to_index(group_id(2)) * share;
  for (const Val token : range(start, min(start + share, end), size).unguarded().unrolled(1))
    body(token);
}

}  // namespace lanewise::ops::gemm
