#include <lanewise/ops/kv_cache.h>

#include "base/fail.h"
#include "ops/checks.h"
#include "ops/kv_cache/kernels.h"
#include "runtime/cost.h"

namespace lanewise {
namespace ops {
namespace {

/// New keys or values, and the cache that they go to.
struct Move {
  NamedTensor rows;
  NamedTensor cache;
};

CacheForm checked_form(const Checks& checks, const Tensor& k, const AppendKvOptions& options) {
  if (options.lengths.defined() == options.slots.defined())
    refuse("{}: give either 'lengths' or 'slots'", checks.op());
  if (options.lengths.defined()) {
    checks.input({"lengths", options.lengths}, i32);
    checks.shape({"lengths", options.lengths}, {k.extent(0)});
    return options.ring ? CacheForm::ring : CacheForm::linear;
  }
  if (options.ring) refuse("{}: 'ring' goes with 'lengths', and not with 'slots'", checks.op());
  checks.index_input({"slots", options.slots});
  checks.shape({"slots", options.slots}, {k.extent(0), k.extent(2)});
  return CacheForm::paged;
}

void check_rank(const Checks& checks, const NamedTensor& argument) {
  checks.float_input(argument);
  if (argument.tensor.rank() == 4) return;
  refuse("{}: '{}' has the shape {}, but must be [batch, heads, positions, size]", checks.op(),
         argument.name, argument.tensor.shape());
}

/// Checks that the rows and the cache of `move` fit each other, and agree with those of `keys` on
/// the first three axes.
void check_move(const Checks& checks, const Move& move, const Move& keys, bool is_paged) {
  check_rank(checks, move.rows);
  check_rank(checks, move.cache);
  checks.output(move.cache);
  const Tensor& k = keys.rows.tensor;
  const Tensor& cache = keys.cache.tensor;
  const int64_t size = move.rows.tensor.extent(3);
  checks.shape(move.rows, {k.extent(0), k.extent(1), k.extent(2), size});
  checks.shape(move.cache, {(is_paged ? cache : k).extent(0), k.extent(1), cache.extent(2), size});
  if (move.rows.tensor.size() > 0 && move.cache.tensor.size() == 0)
    refuse("{}: '{}' has the shape {}, and so no slot", checks.op(), move.cache.name,
           move.cache.tensor.shape());
}

void launch_append_kv(Commands& commands, CacheForm form, const Tensor& places, const Tensor& k,
                      const Tensor& v, const KvCache& cache) {
  if (k.size() == 0) return;
  const Tuning tuning(commands);
  RowWork work = RowWork::on(tuning, {&k, &v, &cache.keys, &cache.values});
  if (tuning.index_type({&places}) == i64) work.form.index_type = i64;
  work.form.cache = CacheHint::normal;
  work.may_stripe = false;
  const auto [walk, cut] = plan_row_walk(tuning, work);
  const AppendSpec spec{walk, form, k.dtype(), cache.keys.dtype(), places.dtype(), v.defined()};
  const int64_t elements = k.size() * (v.defined() ? 2 : 1);
  const runtime::OpCost cost(
      commands, k, {.bytes = elements * (size_of(k.dtype()) + size_of(cache.keys.dtype()))});
  cut.record(
      commands, append_kv_kernel(spec),
      {{"places", places}, {"k", k}, {"keys", cache.keys}, {"v", v}, {"values", cache.values}});
}

}  // namespace

CacheForm check_append(const Checks& checks, const Tensor& k, const Tensor& v, const KvCache& cache,
                       const AppendKvOptions& options) {
  const Move keys{{"k", k}, {"keys", cache.keys}};
  const Move values{{"v", v}, {"values", cache.values}};
  check_rank(checks, keys.rows);
  const CacheForm form = checked_form(checks, k, options);
  const bool is_paged = form == CacheForm::paged;
  const NamedTensor places{is_paged ? "slots" : "lengths",
                           is_paged ? options.slots : options.lengths};
  check_move(checks, keys, keys, is_paged);
  if (v.defined() || cache.values.defined()) check_move(checks, values, keys, is_paged);
  checks.apart(keys.cache, values.cache);
  for (const NamedTensor& input : {keys.rows, values.rows, places}) {
    checks.apart(input, keys.cache);
    checks.apart(input, values.cache);
  }
  return form;
}

void register_kv_cache_kernels(Registry& registry) {
  registry.add({"append_kv",
                "new keys and values written into a cache",
                {f32, f16, bf16},
                [](DType dtype, const Target& target) {
                  const RowWork work{.dtype = dtype, .length = 128, .form = {.rank = 4}};
                  return append_kv_kernel({.walk = plan_row_walk(Tuning(target), work).walk,
                                           .dtype = dtype,
                                           .cache_dtype = dtype});
                }});
}

}  // namespace ops

void append_kv(Commands& commands, const Tensor& k, const Tensor& v, const KvCache& cache,
               const AppendKvOptions& options) {
  const ops::CacheForm form = ops::check_append({"append_kv", commands}, k, v, cache, options);
  const Tensor& places = form == ops::CacheForm::paged ? options.slots : options.lengths;
  if (!v.defined() || (v.shape() == k.shape() && v.dtype() == k.dtype() &&
                       cache.values.dtype() == cache.keys.dtype()))
    return ops::launch_append_kv(commands, form, places, k, v, cache);
  commands.all_or_nothing([&] {
    ops::launch_append_kv(commands, form, places, k, {}, {cache.keys});
    ops::launch_append_kv(commands, form, places, v, {}, {cache.values});
  });
}

}  // namespace lanewise
