#include <algorithm>
#include <utility>

#include <lanewise/ops/norm.h>
#include <lanewise/ops/project_qkv.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ops/axes.h"
#include "ops/costs.h"
#include "ops/linear/arguments.h"
#include "ops/project_qkv/kernels.h"

namespace lanewise::ops {
namespace {

/// Checks the inputs, and gives the shape of the queries.
Dims projected_shape(const Checks& checks, const Tensor& x, const std::vector<Weights>& weights,
                     const KvCache& cache) {
  checks.float_input({"x", x});
  checks.float_input({"keys", cache.keys});
  checks.float_input({"values", cache.values});
  if (x.rank() != 3)
    refuse("project_qkv: 'x' has the shape {}, but must be [batch, tokens, K]", x.shape());
  if (cache.keys.rank() != 4 || cache.keys.size() == 0) {
    refuse(
        "project_qkv: 'keys' has the shape {}, but must be [batch, heads, positions, size] and not "
        "empty",
        cache.keys.shape());
  }
  int64_t rows = 0;
  for (const Weights& matrix : weights) rows += linear_shape(checks, x, matrix, {}).back();
  const int64_t kv_heads = cache.keys.extent(1);
  const int64_t size = cache.keys.extent(3);
  if (rows % size != 0 || rows / size <= 2 * kv_heads) {
    refuse(
        "project_qkv: the weights have {} rows, but must have {} for each query head and {} for "
        "the keys and values",
        rows, size, 2 * kv_heads * size);
  }
  return {x.extent(0), rows / size - 2 * kv_heads, x.extent(1), size};
}

/// The fused kernels write the queries and the cache while they still read every input.
void check_outputs_apart(const Checks& checks, const Tensor& x, const std::vector<Weights>& weights,
                         const Tensor& positions, const KvCache& cache, const Tensor& out,
                         const ProjectQkvOptions& options) {
  using Named = std::initializer_list<NamedTensor>;
  for (const NamedTensor& output :
       Named{{"out", out}, {"keys", cache.keys}, {"values", cache.values}}) {
    for (const NamedTensor& read : Named{{"x", x},
                                         {"positions", positions},
                                         {"bias", options.bias},
                                         {"norm", options.norm.weight},
                                         {"query_norm", options.query_norm.weight},
                                         {"key_norm", options.key_norm.weight},
                                         {"lengths", options.places.lengths},
                                         {"slots", options.places.slots}}) {
      checks.apart(read, output);
    }
    for (const Weights& matrix : weights) {
      if (const auto* dense = std::get_if<Tensor>(&matrix))
        checks.apart({"weights", *dense}, output);
    }
  }
  checks.apart({"out", out}, {"keys", cache.keys});
  checks.apart({"out", out}, {"values", cache.values});
}

/// Records the QKV projection by the first of three paths that applies: a GEMM with RoPE and the
/// cache append in its epilogue; a GEMM and then `norm_rope_kernel`; or a GEMM and then the
/// separate ops. The shapes of x, the weights and `out` must have been checked. The other arguments
/// are checked here, against the scratch that holds Q, K and V, before any launch.
class QkvLauncher {
 public:
  QkvLauncher(Commands& commands, const Tensor& x, const std::vector<Weights>& weights,
              const KvCache& cache, const Tensor& out, const ProjectQkvOptions& options)
      : commands_(commands),
        checks_("project_qkv", commands),
        x_(x),
        weights_(weights),
        cache_(cache),
        out_(out),
        o_(options),
        all_(commands.scratch(
            x.dtype(),
            {x.extent(0), x.extent(1), out.extent(1) + 2 * cache.keys.extent(1), out.extent(3)})),
        q_(heads_from(0, out.extent(1))),
        k_(heads_from(out.extent(1), cache.keys.extent(1))),
        v_(heads_from(out.extent(1) + cache.keys.extent(1), cache.keys.extent(1))),
        form_(check_append(checks_, k_, v_, cache, options.places)) {}

  void run(const Tensor& positions, const RopeTable& table) {
    const Rotation rotation(table);
    const Tensor each = checked_positions(positions, rotation);
    std::vector<gemm::Args> calls = checked_calls();
    if (can_fuse(rotation)) return run_fused(calls, each, rotation);

    gemm::launch(commands_, calls);
    if (has_adjacent_pairs(rotation) && out_.extent(3) <= 512 && out_.extent(3) % 2 == 0)
      return run_norm_rope(each, rotation);
    for (const auto& [heads, norm] : {std::pair{q_, o_.query_norm}, {k_, o_.key_norm}}) {
      if (norm.weight.defined())
        rms_norm(commands_, heads, heads, {.weight = norm.weight, .eps = norm.eps});
    }
    const Tensor of_heads = with_unit_axis(each, -each.rank());
    rope(commands_, q_, of_heads, table, out_);
    rope(commands_, k_, of_heads, table, k_);
    append_kv(commands_, k_, v_, cache_, o_.places);
  }

 private:
  Tensor heads_from(int64_t first, int64_t count) const {
    return all_.slice(2, first, first + count).permuted({0, 2, 1, 3});
  }

  Tensor checked_positions(const Tensor& positions, const Rotation& rotation) const {
    checks_.input({"table", rotation.turns});
    if (2 * rotation.turns.size() > out_.extent(3)) {
      refuse("project_qkv: a head has {} elements, but the table rotates {}", out_.extent(3),
             2 * rotation.turns.size());
    }
    checks_.index_input({"positions", positions});
    Dims shape{x_.extent(0), x_.extent(1)};
    if (rotation.axis_count > 0) shape.push_back(rotation.axis_count);
    return checks_.broadcast({"positions", positions}, shape);
  }

  /// A `linear` call for each weight matrix, which writes its columns of `all_`.
  std::vector<gemm::Args> checked_calls() const {
    const Tensor rows =
        all_.reshaped({x_.extent(0), x_.extent(1), all_.extent(2) * all_.extent(3)});
    check_norm(checks_, "query_norm", o_.query_norm, out_.extent(3), out_);
    check_norm(checks_, "key_norm", o_.key_norm, out_.extent(3), out_);
    if (o_.bias.defined()) checks_.shape({"bias", o_.bias}, {rows.extent(2)});

    std::vector<gemm::Args> calls;
    int64_t first = 0;
    for (const Weights& matrix : weights_) {
      const int64_t end = first + shape_of(matrix)[0];
      const Tensor bias = o_.bias.defined() ? o_.bias.slice(0, first, end) : Tensor();
      const Tensor own = rows.slice(2, first, end);
      calls.push_back(
          checked_args(commands_, checks_, x_, matrix, own.shape(), own,
                       {.norm = o_.norm, .bias = bias, .exact_activations = o_.exact_activations}));
      first = end;
    }
    return calls;
  }

  static bool has_adjacent_pairs(const Rotation& rotation) {
    return rotation.is_interleaved && rotation.axis_count == 0;
  }

  /// Each token's slot, or its sequence's length.
  Tensor places() const {
    const Tensor& given = form_ == CacheForm::paged ? o_.places.slots : o_.places.lengths;
    return (given.rank() == 1 ? with_unit_axis(given) : given)
        .broadcast_to({x_.extent(0), x_.extent(1)});
  }

  void run_norm_rope(const Tensor& positions, const Rotation& rotation) const {
    if (out_.size() == 0) return;
    const Tuning tuning(commands_);
    const auto form_of = [](const RmsNorm& norm) {
      return norm.weight.defined() ? std::optional(ViewForm::of(norm.weight)) : std::nullopt;
    };
    const Tensor each_place = places();
    const std::vector<Tensor> tensors{
        all_,        positions,     each_place,           out_,
        cache_.keys, cache_.values, o_.query_norm.weight, o_.key_norm.weight};
    const NormRopeSpec spec{.dtype = x_.dtype(),
                            .size = static_cast<int>(out_.extent(3)),
                            .keys = ViewForm::of(cache_.keys),
                            .values = ViewForm::of(cache_.values),
                            .form = form_,
                            .position_dtype = positions.dtype(),
                            .place_dtype = each_place.dtype(),
                            .queries = ViewForm::of(out_),
                            .query_norm = form_of(o_.query_norm),
                            .key_norm = form_of(o_.key_norm),
                            .lanes = tuning.simt() ? subgroup_size : 1,

                            .index_type = tuning.index_type_of(tensors)};
    std::vector<Argument> arguments{{"all", all_},
                                    {"positions", positions},
                                    {"places", each_place},
                                    {"turns", rotation.turns},
                                    {"magnitude", rotation.magnitude},
                                    {"queries", out_},
                                    {"keys", cache_.keys},
                                    {"values", cache_.values},
                                    {"query_norm", o_.query_norm.weight},
                                    {"key_norm", o_.key_norm.weight}};
    if (spec.query_norm) arguments.emplace_back("query_norm_eps", o_.query_norm.eps);
    if (spec.key_norm) arguments.emplace_back("key_norm_eps", o_.key_norm.eps);
    const int64_t shares =
        tuning.simt() ? ceil_div(all_.extent(2), spec.subgroups() * spec.heads()) : 1;
    commands_.launch(norm_rope_kernel(spec), {{positions.size(), shares}}, arguments);
  }

  /// An epilogue computes the angles again for each head. That beats a second launch only where
  /// many threads share it: in the kernels for few tokens, and in the reduction of split-K, which
  /// quantized weights usually take.
  bool can_fuse(const Rotation& rotation) const {
    const auto is_dense = [](const Weights& matrix) {
      return std::holds_alternative<Tensor>(matrix);
    };
    const int64_t most_tokens = std::ranges::any_of(weights_, is_dense) ? 16 : 128;
    const Tuning tuning(commands_);
    const auto has_whole_runs = [](const Weights& matrix) {
      return shape_of(matrix)[0] % gemm::longest_run == 0;
    };
    return tuning.simt() && has_adjacent_pairs(rotation) && !o_.query_norm.weight.defined() &&
           !o_.key_norm.weight.defined() && out_.extent(3) % gemm::longest_run == 0 &&
           std::ranges::all_of(weights_, has_whole_runs) &&
           tuning.get("project_qkv.fused", x_.extent(0) * x_.extent(1) <= most_tokens) != 0;
  }

  void run_fused(std::vector<gemm::Args>& calls, const Tensor& positions,
                 const Rotation& rotation) const {
    const QkvTarget target{rotation, positions, places(), out_, form_, cache_};
    for (int64_t first = 0; gemm::Args & call : calls)
      add_rope_epilogue(call, target, std::exchange(first, first + call.out.extent(-1)));
    gemm::launch(commands_, calls);
  }

  Commands& commands_;
  Checks checks_;
  const Tensor& x_;
  const std::vector<Weights>& weights_;
  const KvCache& cache_;
  const Tensor& out_;
  const ProjectQkvOptions& o_;
  Tensor all_;  // [batch, tokens, Q heads + K heads + V heads, size]
  Tensor q_;
  Tensor k_;
  Tensor v_;
  CacheForm form_;
};

}  // namespace
}  // namespace lanewise::ops

namespace lanewise {

Tensor project_qkv(Commands& commands, const Tensor& x, const std::vector<Weights>& weights,
                   const Tensor& positions, const RopeTable& table, const KvCache& cache,
                   const ProjectQkvOptions& options) {
  const Dims shape = ops::projected_shape({"project_qkv", commands}, x, weights, cache);
  Tensor out = commands.allocate(x.dtype(), shape);
  project_qkv(commands, x, weights, positions, table, cache, out, options);
  return out;
}

void project_qkv(Commands& commands, const Tensor& x, const std::vector<Weights>& weights,
                 const Tensor& positions, const RopeTable& table, const KvCache& cache,
                 const Tensor& out, const ProjectQkvOptions& options) {
  const ops::Checks checks("project_qkv", commands);
  checks.output({"out", out}, x.dtype(), ops::projected_shape(checks, x, weights, cache));
  ops::check_outputs_apart(checks, x, weights, positions, cache, out, options);
  const auto costs = ops::projection_costs(commands, weights, x);
  commands.all_or_nothing(
      [&] { ops::QkvLauncher(commands, x, weights, cache, out, options).run(positions, table); });
}

}  // namespace lanewise
