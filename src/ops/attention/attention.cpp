#include <cmath>
#include <string>

#include <lanewise/ops/attention.h>

#include "base/fail.h"
#include "ops/attention/launch.h"
#include "ops/checks.h"
#include "ops/costs.h"

namespace lanewise {
namespace {

using ops::Checks;
using ops::NamedTensor;

constexpr int64_t largest_size = 576;
/// Kernels add and subtract positions in i32, so this keeps them from overflowing.
constexpr int64_t position_limit = int64_t{1} << 30;

void check_rank(const NamedTensor& argument, int rank, std::string_view axes) {
  if (argument.tensor.rank() == rank) return;
  refuse("attention: '{}' has the shape {}, but must be {}", argument.name, argument.tensor.shape(),
         axes);
}

void check_size(const NamedTensor& argument) {
  const int64_t size = argument.tensor.extent(3);
  if (size >= 1 && size <= largest_size) return;
  refuse("attention: '{}' has the shape {}, but its last extent must be from 1 to {}",
         argument.name, argument.tensor.shape(), largest_size);
}

void check_count(std::string_view what, int64_t count) {
  if (count >= 0 && count < position_limit) return;
  refuse("attention: {} is {}, but must be from 0 to {}", what, count, position_limit - 1);
}

/// Checks q, k and v, and gives the shape of the result.
Dims check_inputs(const Checks& checks, const Tensor& q, const Tensor& k, const Tensor& v) {
  checks.float_input({"q", q});
  checks.input({"k", k}, q.dtype());
  checks.input({"v", v}, q.dtype());
  check_rank({"q", q}, 4, "[batch, heads, queries, head size]");
  check_rank({"k", k}, 4, "[batch, key heads, capacity, head size]");
  check_rank({"v", v}, 4, "[batch, key heads, capacity, value size]");
  check_size({"q", q});
  check_size({"v", v});
  checks.shape({"k", k}, {k.extent(0), k.extent(1), k.extent(2), q.extent(3)});
  checks.shape({"v", v}, {k.extent(0), k.extent(1), k.extent(2), v.extent(3)});
  if (q.extent(1) > 0 && (k.extent(1) == 0 || q.extent(1) % k.extent(1) != 0)) {
    refuse("attention: 'q' has {} heads, but must have a multiple of the {} of 'k'", q.extent(1),
           k.extent(1));
  }
  check_count("the number of queries", q.extent(2));
  return {q.extent(0), q.extent(1), q.extent(2), v.extent(3)};
}

void check_numbers(const AttentionOptions& options) {
  if (options.window && *options.window < 1) {
    refuse("attention: window is {}, but must be at least 1", *options.window);
  }
  const auto check_positive = [](std::string_view name, std::optional<float> value) {
    if (!value || (std::isfinite(*value) && *value > 0)) return;
    refuse("attention: {} is {}, but must be finite and above 0", name, *value);
  };
  check_positive("scale", options.scale);
  check_positive("softcap", options.softcap);
}

/// Checks the varlen description of `packed`, and fills in its `longest`. Gives the number of
/// sequences, which without varlen is the batch size.
int64_t settle_packing(const Checks& checks, std::string_view name, Packing& packing,
                       const NamedTensor& packed) {
  if (!packing.starts.defined()) {
    if (packing.longest == 0) return packed.tensor.extent(0);
    refuse("attention: {0}.longest is {1}, but must be 0 without '{0}.starts'", name,
           packing.longest);
  }
  const std::string starts = fmt::format("{}.starts", name);
  checks.input({starts, packing.starts}, i32);
  if (packing.starts.rank() != 1 || packing.starts.size() == 0) {
    refuse("attention: '{}' has the shape {}, but must be [sequences + 1]", starts,
           packing.starts.shape());
  }
  if (packed.tensor.extent(0) != 1) {
    refuse("attention: '{}' has a batch of {}, but must have one of 1 with {}", packed.name,
           packed.tensor.extent(0), name);
  }
  check_count(fmt::format("{}.longest", name), packing.longest);
  if (packing.longest == 0) packing.longest = packed.tensor.extent(2);
  return packing.starts.size() - 1;
}

/// Checks the page table, and gives a sequence's capacity.
int64_t check_pages(const Checks& checks, const Tensor& k, const AttentionOptions& options,
                    int64_t sequences) {
  const NamedTensor pages{"pages", options.pages};
  if (options.packed_keys.starts.defined()) {
    refuse("attention: 'pages' and 'packed_keys' each say where the keys lie; give only one");
  }
  checks.input(pages, i32);
  check_rank(pages, 2, "[sequences, pages of each]");
  checks.shape(pages, {sequences, options.pages.extent(1)});
  if (k.extent(2) == 0 || (k.extent(0) == 0 && options.pages.size() > 0)) {
    refuse("attention: 'k' has the shape {}, but with 'pages' it must have a page and a slot in it",
           k.shape());
  }
  check_count("the number of pages of each sequence", options.pages.extent(1));
  return options.pages.extent(1) * k.extent(2);
}

/// Checks the options that describe the KV cache's layout. Gives the largest capacity of a
/// sequence.
int64_t settle_cache(const Checks& checks, const Tensor& k, AttentionOptions& options,
                     int64_t sequences) {
  check_count("the capacity of 'k'", k.extent(2));
  if (options.lengths.defined()) {
    checks.input({"lengths", options.lengths}, i32);
    checks.shape({"lengths", options.lengths}, {sequences});
  }
  const int64_t cached = settle_packing(checks, "packed_keys", options.packed_keys, {"k", k});
  if (options.pages.defined()) {
    const int64_t capacity = check_pages(checks, k, options, sequences);
    check_count("the capacity of a row of 'pages'", capacity);
    return capacity;
  }
  const bool is_packed = options.packed_keys.starts.defined();
  if (cached != sequences) {
    refuse("attention: '{}' has {} sequences, but must have the {} of the queries",
           is_packed ? "packed_keys" : "k", cached, sequences);
  }
  return is_packed ? options.packed_keys.longest : k.extent(2);
}

/// Checks the sinks and the mask, and broadcasts the mask to the shape of the scores.
void settle_scores(const Checks& checks, AttentionOptions& options, const Dims& scores) {
  if (options.sinks.defined()) {
    checks.float_input({"sinks", options.sinks});
    checks.shape({"sinks", options.sinks}, {scores[1]});
  }
  if (!options.mask.defined()) return;
  checks.input({"mask", options.mask});
  const DType dtype = options.mask.dtype();
  if (is_integer(dtype) || dtype == f64) {
    refuse("attention: 'mask' has the dtype {}, but must be bool, f32, f16 or bf16", dtype);
  }
  options.mask = checks.broadcast({"mask", options.mask}, scores);
}

/// Checks the tensors that a function reads. One of rank 0 becomes a vector of one element.
void settle_mod(const Checks& checks, std::string_view name, AttentionMod& mod, const Tensor& out,
                const Tensor& log_sum_exp) {
  for (Tensor& tensor : mod.tensors) {
    checks.input({name, tensor});
    checks.apart({name, tensor}, {"out", out});
    checks.apart({name, tensor}, {"log_sum_exp", log_sum_exp});
    if (tensor.rank() == 0) tensor = tensor.reshaped({1});
  }
}

/// An index is clamped to its array, which therefore needs an element.
void check_not_empty(std::string_view name, const AttentionMod& mod) {
  for (const Tensor& tensor : mod.tensors) {
    if (tensor.size() > 0) continue;
    refuse("attention: '{}' reads an array of the shape {}, which is empty", name, tensor.shape());
  }
}

void check_outputs(const Checks& checks, const Tensor& q, const Tensor& k, const Tensor& v,
                   const Tensor& out, const AttentionOptions& options) {
  const NamedTensor result{"out", out};
  const NamedTensor log_sum_exp{"log_sum_exp", options.log_sum_exp};
  if (log_sum_exp.tensor.defined()) checks.output(log_sum_exp, f32, out.shape().without(3));
  checks.apart(result, log_sum_exp);
  const std::initializer_list<NamedTensor> inputs{
      {"q", q},
      {"k", k},
      {"v", v},
      {"sinks", options.sinks},
      {"mask", options.mask},
      {"lengths", options.lengths},
      {"pages", options.pages},
      {"packed_queries.starts", options.packed_queries.starts},
      {"packed_keys.starts", options.packed_keys.starts}};
  for (const NamedTensor& input : inputs) {
    checks.apart(input, result);
    checks.apart(input, log_sum_exp);
  }
}

}  // namespace

void attention(Commands& commands, const Tensor& q, const Tensor& k, const Tensor& v,
               const Tensor& out, const AttentionOptions& options) {
  const Checks checks("attention", commands);
  const Dims shape = check_inputs(checks, q, k, v);
  checks.output({"out", out}, q.dtype(), shape);
  check_numbers(options);

  AttentionOptions settled = options;
  settled.scale = options.scale.value_or(static_cast<float>(1 / std::sqrt(q.extent(3))));
  Packing& packing = settled.packed_queries;
  const int64_t sequences = settle_packing(checks, "packed_queries", packing, {"q", q});
  const int64_t queries = packing.starts.defined() ? packing.longest : q.extent(2);
  const int64_t capacity = settle_cache(checks, k, settled, sequences);
  settle_scores(checks, settled, {sequences, q.extent(1), queries, capacity});
  check_outputs(checks, q, k, v, out, options);
  settle_mod(checks, "score_mod", settled.score_mod, out, options.log_sum_exp);
  settle_mod(checks, "mask_mod", settled.mask_mod, out, options.log_sum_exp);
  if (out.size() == 0 || sequences == 0) return;
  if (capacity == 0) {  // There is no score to call the functions for.
    settled.score_mod = {};
    settled.mask_mod = {};
  }
  check_not_empty("score_mod", settled.score_mod);
  check_not_empty("mask_mod", settled.mask_mod);
  const runtime::OpCost cost = ops::attention_cost(commands, q, k, v, options);
  commands.all_or_nothing([&] { ops::launch_attention(commands, q, k, v, out, settled); });
}

Tensor attention(Commands& commands, const Tensor& q, const Tensor& k, const Tensor& v,
                 const AttentionOptions& options) {
  const Dims shape = check_inputs({"attention", commands}, q, k, v);
  Tensor out = commands.allocate(q.dtype(), shape);
  attention(commands, q, k, v, out, options);
  return out;
}

}  // namespace lanewise
