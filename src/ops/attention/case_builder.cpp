#include <array>
#include <limits>

#include <lanewise/ops/attention.h>

#include "base/fail.h"
#include "base/float_bits.h"
#include "base/join.h"
#include "ops/attention/case_layouts.h"
#include "ops/attention/case_mods.h"
#include "ops/attention/cases.h"

namespace lanewise::suite {
namespace {

using Limits = std::numeric_limits<double>;

Dims stored_shape(const AttentionSpec& spec, const Dims& rows, int64_t size) {
  if (spec.heads_inside) return {rows[0], rows[2], rows[1], size};
  return {rows[0], rows[1], rows[2], size};
}

Tensor as_meant(const AttentionSpec& spec, const Tensor& stored) {
  return spec.heads_inside ? stored.permuted({0, 2, 1, 3}) : stored;
}

/// Makes k or v, with NaN in every slot that the kernel must not read.
Tensor cache(const AttentionSpec& spec, const Arrangement& arrangement, const Data& data,
             int64_t size, Fixture& fixture) {
  const Dims shape = stored_shape(spec, arrangement.key_rows(), size);
  if (!data.bits) return as_meant(spec, fixture.input(spec.dtype, shape, data));

  std::vector<bool> is_used(arrangement.key_rows().product());
  for (int64_t sequence = 0; sequence < spec.sequences; ++sequence) {
    for (int64_t head = 0; head < spec.key_heads; ++head) {
      for (int64_t slot = 0; slot < arrangement.sequences()[sequence].used_slots(); ++slot) {
        is_used[arrangement.key_row(sequence, head, slot)] = true;
      }
    }
  }
  const uint64_t nan = encode_float(spec.dtype, Limits::quiet_NaN());
  const int64_t count = shape.product();
  const Array values(spec.dtype, shape, [&](int64_t index) {
    return is_used[index / size] || spec.finite_padding ? data.bits(spec.dtype, index, count) : nan;
  });
  return as_meant(spec, fixture.input(values, spec.in));
}

Data random_mask() {
  return {"", [added = data::seeded(5, 2)](DType dtype, int64_t index, int64_t size) -> uint64_t {
            const bool is_hidden = scramble(index) % 4 == 0;
            if (dtype == boolean) return is_hidden ? 0 : 1;
            return is_hidden ? encode_float(dtype, -Limits::infinity())
                             : added.bits(dtype, index, size);
          }};
}

Array page_table(const AttentionSpec& spec, const Arrangement& arrangement) {
  const int64_t width = spec.capacity / *spec.page_size;
  return {i32, {spec.sequences, width}, [&](int64_t index) {
            constexpr std::array garbage{-1, INT32_MAX, 0, INT32_MIN, 1 << 20};
            const Sequence& sequence = arrangement.sequences()[index / width];
            const int64_t entry = index % width;
            const int64_t oldest = spec.ring ? 0 : Visible(spec, sequence, 0).begin;
            const bool is_read =
                entry >= oldest / *spec.page_size && entry < std::ssize(sequence.pages);
            return bits_as(i32, is_read ? sequence.pages[entry] : garbage[index % garbage.size()]);
          }};
}

Array starts_of(int64_t first, const std::vector<int64_t>& counts) {
  std::vector<Scalar> starts{first};
  for (const int64_t count : counts) starts.emplace_back(first += count);
  return Array::of(i32, starts);
}

AttentionOptions options_for(const AttentionSpec& spec, const Arrangement& arrangement,
                             Fixture& fixture) {
  AttentionOptions options{.causal = spec.causal,
                           .window = spec.window,
                           .scale = spec.scale,
                           .softcap = spec.softcap,
                           .ring = spec.ring,
                           .finite_padding = spec.finite_padding};
  const auto extra = [&](const Array& values) { return fixture.input(values, spec.extras); };
  if (spec.sinks) options.sinks = extra(spec.sink_values.generate(*spec.sinks, {spec.heads}));
  if (spec.mask) {
    const Data values = spec.mask_values.value_or(random_mask());
    options.mask = extra(values.generate(*spec.mask, arrangement.mask_shape()));
  }
  if (!spec.lengths.empty()) {
    options.lengths = extra(Array::of(i32, {spec.lengths.begin(), spec.lengths.end()}));
  }
  if (spec.page_size) options.pages = extra(page_table(spec, arrangement));
  if (!spec.packed_queries.empty()) {
    const Array starts = starts_of(arrangement.sequences()[0].first_query, spec.packed_queries);
    options.packed_queries = {extra(starts), spec.gives_longest ? spec.queries : 0};
  }
  if (!spec.packed_keys.empty()) {
    const Array starts = starts_of(arrangement.sequences()[0].first_key, spec.packed_keys);
    options.packed_keys = {extra(starts), spec.gives_longest ? spec.capacity : 0};
  }
  options.score_mod = score_mod_for(spec, fixture);
  options.mask_mod = mask_mod_for(spec, fixture);
  return options;
}

Job prepare(const AttentionSpec& spec, Fixture& fixture) {
  const Arrangement arrangement(spec);
  const Dims& rows = arrangement.query_rows();
  const Tensor q = as_meant(
      spec, fixture.input(spec.dtype, stored_shape(spec, rows, spec.head_size), spec.q, spec.in));
  const Tensor k = cache(spec, arrangement, spec.k, spec.head_size, fixture);
  const Tensor v = cache(spec, arrangement, spec.v, spec.result_size(), fixture);
  AttentionOptions options = options_for(spec, arrangement, fixture);
  const Tensor out = as_meant(
      spec, fixture.output(spec.dtype, stored_shape(spec, rows, spec.result_size()), spec.out));
  if (spec.log_sum_exp) options.log_sum_exp = fixture.output(f32, rows, spec.out);
  return {[=](Commands& commands) { attention(commands, q, k, v, out, options); },
          [spec](const Observed& seen) { check_attention(spec, seen); }};
}

template <class T>
std::string value_detail(std::string_view name, const std::optional<T>& value) {
  return value ? fmt::format("{}={}", name, *value) : "";
}

std::string list_detail(std::string_view name, const std::vector<int64_t>& values) {
  if (values.empty()) return "";
  if (values.size() > 6)
    return fmt::format("{}={}..{}", name, std::ranges::min(values), std::ranges::max(values));
  const auto text = [](int64_t value) { return std::to_string(value); };
  return fmt::format("{}={}", name, join(values, "&", text));
}

std::vector<std::string> details_of(const AttentionSpec& spec) {
  constexpr std::array mask_axes{"", "mask-axes=queries", "mask-axes=sequences"};
  const bool is_packed = !spec.packed_queries.empty() || !spec.packed_keys.empty();
  return {fmt::format("key-heads={}", spec.key_heads),
          value_detail("value-size", spec.value_size),
          detail_if(spec.causal, "causal"),
          value_detail("window", spec.window),
          value_detail("scale", spec.scale),
          value_detail("softcap", spec.softcap),
          value_detail("sinks", spec.sinks),
          value_detail("mask", spec.mask),
          spec.mask ? mask_axes.at(static_cast<size_t>(spec.mask_axes)) : "",
          detail_of(spec.score_mod),
          detail_of(spec.mask_mod),
          list_detail("lengths", spec.lengths),
          detail_if(spec.ring, "ring"),
          value_detail("page", spec.page_size),
          detail_if(spec.finite_padding, "finite-padding"),
          list_detail("packed-queries", spec.packed_queries),
          list_detail("packed-keys", spec.packed_keys),
          detail_if(is_packed && !spec.gives_longest, "longest=0"),
          detail_if(spec.log_sum_exp, "log-sum-exp"),
          detail_if(spec.heads_inside, "heads-inside"),
          layout_detail("in", spec.in),
          layout_detail("out", spec.out),
          layout_detail("extras", spec.extras),
          spec.v.name,
          spec.mask_values ? spec.mask_values->name : ""};
}

/// Counts the bytes of the keys that any query sees, and the FLOPs of the visible (query, key)
/// pairs.
void count_work(const AttentionSpec& spec, Case& counted) {
  const int64_t sizes = spec.head_size + spec.result_size();
  const Arrangement arrangement(spec);
  for (const Sequence& sequence : arrangement.sequences()) {
    for (int64_t query = 0; query < sequence.queries; ++query) {
      const Visible visible(spec, sequence, query);
      // Of the masks that are functions, only the causal one is counted.
      const int64_t end =
          spec.mask_mod == MaskModKind::causal ? std::min(visible.end, query + 1) : visible.end;
      counted.flops += 2 * std::max<int64_t>(end - visible.begin, 0) * spec.heads * sizes;
    }
    const int64_t keys = sequence.length - Visible(spec, sequence, 0).begin;
    const int64_t rows = sequence.queries * spec.heads + keys * spec.key_heads;
    counted.bytes += rows * sizes * size_of(spec.dtype);
  }
  if (spec.mask) counted.bytes += arrangement.mask_shape().product() * size_of(*spec.mask);
}

}  // namespace

Case attention_case(const AttentionSpec& spec) {
  Case made{.op = "attention",
            .dtype = spec.dtype,
            .shape = {spec.sequences, spec.heads, spec.queries, spec.capacity, spec.head_size},
            .details = details_of(spec),
            .prepare = [spec](Fixture& fixture) { return prepare(spec, fixture); }};
  count_work(spec, made);
  return made;
}

}  // namespace lanewise::suite
