#include "ops/costs.h"

#include <algorithm>
#include <cstdint>
#include <variant>

namespace lanewise::ops {
namespace {

struct WeightSizes {
  const Tensor& elements;
  double n;
  double k;
  double bytes;
};

WeightSizes sizes_of(const Weights& weights) {
  const auto sizes = [](const Tensor& elements, const auto& matrix) {
    const Dims& shape = matrix.shape();
    return WeightSizes{elements, static_cast<double>(shape.end()[-2]),
                       static_cast<double>(shape.back()), static_cast<double>(matrix.size_bytes())};
  };
  if (const auto* dense = std::get_if<Tensor>(&weights)) return sizes(*dense, *dense);
  const auto& packed = std::get<PackedWeights>(weights);
  return sizes(packed.codes(), packed);
}

int64_t row_count(const Tensor& x) { return x.shape().without(x.rank() - 1).product(); }

/// The (query, key) pairs in which the key is at most `lead` positions after the query. The last
/// query is at the position of the last key.
double pairs_up_to(double queries, double keys, double lead) {
  const auto sum_of_clamped = [&](double last) {  // Of clamp(i, 0, keys), for i up to `last`.
    const double rising = std::clamp(last, 0.0, keys);
    return rising * (rising + 1) / 2 + std::max(last - keys, 0.0) * keys;
  };
  return sum_of_clamped(keys + lead) - sum_of_clamped(keys - queries + lead);
}

}  // namespace

runtime::OpCost linear_cost(Commands& commands, const Weights& weights, int64_t rows) {
  const WeightSizes sizes = sizes_of(weights);
  return {commands, sizes.elements, {.flops = 2 * sizes.n * sizes.k * static_cast<double>(rows)}};
}

runtime::OpCost linear_cost(Commands& commands, const Weights& weights, const Tensor& x) {
  return linear_cost(commands, weights, row_count(x));
}

std::deque<runtime::OpCost> projection_costs(Commands& commands, std::span<const Weights> weights,
                                             const Tensor& x) {
  const auto rows = static_cast<double>(row_count(x));
  std::deque<runtime::OpCost> costs;
  for (const Weights& matrix : weights) {
    const auto [elements, n, k, bytes] = sizes_of(matrix);
    costs.emplace_back(
        commands, elements,
        runtime::Cost{2 * n * k * rows, bytes + rows * (n + k) * size_of(x.dtype())});
  }
  return costs;
}

runtime::OpCost attention_cost(Commands& commands, const Tensor& q, const Tensor& k,
                               const Tensor& v, const AttentionOptions& options) {
  if (options.lengths.defined() || options.packed_queries.starts.defined() ||
      options.packed_keys.starts.defined() || options.mask_mod.program != nullptr) {
    return {commands, k, {}};
  }
  const auto extent = [](const Tensor& of, int axis) {
    return static_cast<double>(of.extent(axis));
  };
  const double queries = extent(q, 2);
  const double keys = extent(k, 2) * (options.pages.defined() ? extent(options.pages, 1) : 1);
  const double reach =
      std::min(static_cast<double>(options.window.value_or(INT64_MAX)), queries + keys);
  const double pairs = pairs_up_to(queries, keys, options.causal ? 0 : reach - 1) -
                       pairs_up_to(queries, keys, -reach);
  const double rows = queries * extent(q, 1) + std::min(keys, queries + reach - 1) * extent(k, 1);
  const double columns = extent(q, 0) * (extent(q, 3) + extent(v, 3));
  return {commands,
          k,
          {.flops = 2 * pairs * extent(q, 1) * columns,
           .bytes = rows * columns * size_of(q.dtype()) + runtime::distinct_bytes(options.mask)}};
}

}  // namespace lanewise::ops
