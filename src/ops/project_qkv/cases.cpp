#include "ops/linear/cases.h"

#include <algorithm>
#include <cmath>
#include <span>

#include <lanewise/ops/project_qkv.h>

#include "suite/harness/expectations.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

enum class Cache : uint8_t { linear, ring, paged };

struct QkvSpec {
  static constexpr int64_t heads = 4;
  static constexpr int64_t key_heads = 2;
  static constexpr int64_t capacity = 48;  ///< With a paged cache, three pages.
  static constexpr int64_t page_size = 16;
  static constexpr int64_t first_position = 1000;
  static constexpr double base = 500;

  LinearSpec product;  ///< Its N follows from the heads.
  int64_t size = 32;
  int64_t rotated = 32;
  bool interleaved = true;
  Cache cache = Cache::linear;
  bool has_head_norms = false;
  bool is_cut = false;    ///< Whether V has a weight matrix of its own.
  int64_t sequences = 1;  ///< They divide the product's rows. Above 1, the cache must not be paged.

  int64_t tokens() const { return product.m / sequences; }
  int64_t length(int64_t sequence) const {
    return tokens() + (cache == Cache::ring ? 100 : 5) + sequence;
  }
  /// A paged cache skips some tokens as padding, whose slot is -1.
  int64_t slot_of(int64_t row) const {
    if (cache == Cache::paged && row % 5 == 3) return -1;
    return (length(row / tokens()) - tokens() + row % tokens()) % capacity;
  }
  /// The index in the cache of a head's first element.
  int64_t cached_at(int64_t head, int64_t row) const {
    const int64_t run = cache == Cache::paged ? page_size : capacity;
    const int64_t page = row / tokens() + slot_of(row) / run;
    return ((page * key_heads + head) * run + slot_of(row) % run) * size;
  }
};

/// Element `i` of a head after RoPE. The bound allows for rounding the GEMM's result to the dtype
/// first.
Estimate rotated(const QkvSpec& spec, const Estimate* head, int64_t i, int64_t token) {
  if (i >= spec.rotated) return head[i];
  const int64_t half = spec.rotated / 2;
  const int64_t pair = spec.interleaved ? i / 2 : i % half;
  const Estimate& a = head[spec.interleaved ? 2 * pair : pair];
  const Estimate& b = head[spec.interleaved ? 2 * pair + 1 : pair + half];
  const double angle =
      (QkvSpec::first_position + token) * std::pow(QkvSpec::base, -1.0 * pair / half);
  double error = 0;
  for (const Estimate& part : {a, b}) {
    const double most = std::abs(part.value) + part.error;
    error += part.error + rounding_error(spec.product.dtype, most) + summing_error(4) * most;
  }
  return {&a == &head[i] ? a.value * std::cos(angle) - b.value * std::sin(angle)
                         : a.value * std::sin(angle) + b.value * std::cos(angle),
          error};
}

/// QK-norm. The bound allows for rounding the GEMM's result to the dtype first.
void normalize(const QkvSpec& spec, std::span<Estimate> head, const Array& weight) {
  double squares = 0;
  double squared_errors = 0;
  for (Estimate& sum : head) {
    sum.error += rounding_error(spec.product.dtype, std::abs(sum.value) + sum.error);
    squares += sum.value * sum.value / spec.size;
    squared_errors += sum.error * sum.error / spec.size;
  }
  const double root = std::sqrt(squares + norm_eps);
  const double share = std::sqrt(squared_errors) / root + summing_error(spec.size);
  for (int64_t i = 0; i < spec.size; ++i) {
    const double factor = weight.number(i) / root;
    head[i] = {head[i].value * factor,
               (head[i].error + std::abs(head[i].value) * share) * std::abs(factor)};
  }
}

/// The last six inputs are the two norms' weights, the positions, the places, the keys and the
/// values.
std::vector<Estimate> with_head_norms(const QkvSpec& spec, std::vector<Estimate> sums,
                                      const Observed& seen) {
  for (int64_t first = 0; spec.has_head_norms && first < std::ssize(sums); first += spec.size) {
    const int64_t head = first % spec.product.n / spec.size;
    if (head >= QkvSpec::heads + QkvSpec::key_heads) continue;
    normalize(spec, std::span(sums).subspan(first, spec.size),
              seen.inputs.end()[head < QkvSpec::heads ? -6 : -5]);
  }
  return sums;
}

/// The outputs are the keys, the values and the queries.
void check_heads(const QkvSpec& spec, const std::vector<Estimate>& sums, const Observed& seen) {
  const int64_t tokens = spec.product.m;
  for (size_t cache = 0; cache < 2; ++cache) {
    const Array& before = seen.inputs[seen.inputs.size() - 2 + cache];
    std::vector<bool> is_new(before.size());
    for (int64_t i = 0; i < tokens * QkvSpec::key_heads * spec.size; ++i) {
      const int64_t token = i / spec.size / QkvSpec::key_heads;
      if (spec.slot_of(token) < 0) continue;
      const int64_t head = i / spec.size % QkvSpec::key_heads;
      const int64_t own = QkvSpec::heads + static_cast<int64_t>(cache) * QkvSpec::key_heads + head;
      const Estimate* first = &sums[token * spec.product.n + own * spec.size];
      const int64_t at = spec.cached_at(head, token) + i % spec.size;
      expect_near("cache", seen.outputs[cache], at,
                  cache == 0 ? rotated(spec, first, i % spec.size, token) : first[i % spec.size]);
      is_new[at] = true;
    }
    for (int64_t i = 0; i < before.size(); ++i) {
      if (!is_new[i]) expect_element("cache", seen.outputs[cache], i, before[i]);
    }
  }
  for (int64_t i = 0; i < seen.outputs[2].size(); ++i) {
    const int64_t head = i / spec.size / spec.tokens();
    const int64_t token = head / QkvSpec::heads * spec.tokens() + i / spec.size % spec.tokens();
    const Estimate* first = &sums[token * spec.product.n + head % QkvSpec::heads * spec.size];
    expect_near("queries", seen.outputs[2], i, rotated(spec, first, i % spec.size, token));
  }
}

Job prepare(const QkvSpec& spec, Fixture& fixture) {
  const LinearSpec& product = spec.product;
  const std::vector<int64_t> cut{product.n - QkvSpec::key_heads * spec.size};
  const LinearInputs in(product, fixture, spec.is_cut ? cut : std::vector<int64_t>{});
  ProjectQkvOptions options{.norm = in.options.norm, .bias = in.options.bias};
  if (spec.has_head_norms) {
    options.query_norm = {fixture.input(product.dtype, {spec.size}, data::seeded(7)), norm_eps};
    options.key_norm = {fixture.input(f32, {spec.size}, data::seeded(8), product.in), norm_eps};
  }
  const Tensor positions =
      fixture.input(i32, {spec.sequences, spec.tokens()},
                    data::formula("", [](int64_t i) { return QkvSpec::first_position + i; }));
  Dims shape{spec.sequences, QkvSpec::key_heads, QkvSpec::capacity, spec.size};
  if (spec.cache == Cache::paged) {
    shape = {QkvSpec::capacity / QkvSpec::page_size, QkvSpec::key_heads, QkvSpec::page_size,
             spec.size};
    options.places.slots = fixture.input(
        i64, {1, product.m}, data::formula("", [=](int64_t i) { return spec.slot_of(i); }));
  } else {
    const Data lengths = data::formula("", [=](int64_t i) { return spec.length(i); });
    options.places = {fixture.input(i32, {spec.sequences}, lengths), spec.cache == Cache::ring};
  }
  const KvCache cache{fixture.in_place(product.dtype, shape, data::seeded(5), product.out),
                      fixture.in_place(product.dtype, shape, data::seeded(6), product.out)};
  const Tensor out =
      fixture.output(product.dtype, {spec.sequences, QkvSpec::heads, spec.tokens(), spec.size});
  const RopeTable table(fixture.device(), {spec.rotated, QkvSpec::base, spec.interleaved});
  const Tensor x = in.x.strided({spec.sequences, spec.tokens(), product.k},
                                {spec.tokens() * in.x.stride(0), in.x.stride(0), in.x.stride(1)});
  return {[=](Commands& commands) {
            project_qkv(commands, x, in.weights, positions, table, cache, out, options);
          },
          [=](const Observed& seen) {
            check_estimates(product, seen, [&](const auto& sums) {
              check_heads(spec, with_head_norms(spec, sums, seen), seen);
            });
          }};
}

Case qkv_case(QkvSpec spec) {
  spec.product.n = (QkvSpec::heads + 2 * QkvSpec::key_heads) * spec.size;
  Case made = linear_case(spec.product);
  made.op = "project_qkv";
  made.details.insert(
      made.details.end(),
      {fmt::format("rotates={}", spec.rotated), detail_if(!spec.interleaved, "half-split"),
       detail_if(spec.cache == Cache::ring, "ring"), detail_if(spec.cache == Cache::paged, "paged"),
       detail_if(spec.has_head_norms, "head-norms"), detail_if(spec.is_cut, "two-matrices"),
       detail_if(spec.sequences > 1, fmt::format("sequences={}", spec.sequences))});
  made.prepare = [spec](Fixture& fixture) { return prepare(spec, fixture); };
  return made;
}

void add_forms(const Group& group) {
  const Group full = group.standard_if(false);
  for (const LinearSpec& one : {LinearSpec{"q4_0", 1, 333, 160}, dense({"", 1, 333, 160})}) {
    LinearSpec many = one;
    many.m = 7;
    group.add(qkv_case({biased(normed(one))}));
    full.add(qkv_case({.product = one, .size = 48, .rotated = 20, .cache = Cache::ring}));
    full.add(qkv_case({.product = biased(one), .cache = Cache::paged, .is_cut = true}));
    full.add(qkv_case({.product = one, .size = 24, .rotated = 24}));
    for (const int64_t m : {7, 42}) {
      LinearSpec batch = biased(normed(one));
      batch.m = m;
      const Group fusing = group.tuned({{"project_qkv.fused", 1}});
      fusing.standard_if(one.is_dense == (m > 7))
          .add(qkv_case({.product = batch,
                         .size = 48,
                         .rotated = 20,
                         .cache = Cache::paged,
                         .is_cut = true}));
      fusing.standard_if(false).add(
          qkv_case({.product = batch, .cache = Cache::ring, .sequences = 7}));
      full.tuned({{"project_qkv.fused", 0}}).add(qkv_case({.product = batch, .sequences = 7}));
      batch.k = 2048;  // It takes split-K.
      fusing.standard_if(false).add(qkv_case({.product = batch, .cache = Cache::paged}));
    }
    group.standard_if(one.is_dense)
        .add(qkv_case({.product = normed(many),
                       .interleaved = false,
                       .cache = Cache::paged,
                       .is_cut = true}));
  }
  group.add(qkv_case({.product = dense({"", 6, 0, 64}), .sequences = 3}));
  const LinearSpec rows = dense({"", 7, 0, 64});
  group.add(qkv_case(
      {.product = rows, .size = 80, .rotated = 60, .cache = Cache::ring, .has_head_norms = true}));
  group.add(qkv_case({.product = rows, .size = 10, .rotated = 10, .cache = Cache::paged}));
  full.add(qkv_case({.product = rows, .size = 512, .rotated = 512, .has_head_norms = true}));
  full.add(qkv_case({.product = rows, .interleaved = false, .has_head_norms = true}));
  full.add(qkv_case({.product = dense({"", 1, 0, 64, f32, {}, Layout::strided, Layout::strided}),
                     .size = 130,
                     .has_head_norms = true}));
  full.add(qkv_case({dense({"", 1, 0, 64, f16, {}, Layout::sliced, Layout::strided})}));
}

void add_refusals(const Group& group) {
  const auto add = [&](const char* what, const Dims& x, int64_t rows, int64_t rotated) {
    group.add(refusal("project_qkv", what, [=](Commands& c, Fixture& f) {
      const KvCache cache{f.output(f32, {1, 1, 4, 16}), f.output(f32, {1, 1, 4, 16})};
      const Tensor one = f.input(Array::of(i32, {1}));
      project_qkv(c, f.input(f32, x), {f.input(f32, {rows, 32})}, one,
                  RopeTable(f.device(), {rotated}), cache, {.places = {one}});
    }));
  };
  add("no batch", {1, 32}, 48, 16);
  add("no query heads", {1, 1, 32}, 32, 16);
  add("part of a head", {1, 1, 32}, 56, 16);
  add("a table larger than a head", {1, 1, 32}, 48, 32);
  group.add(refusal("project_qkv", "a bias in the cache", [](Commands& c, Fixture& f) {
    const KvCache cache{f.output(f32, {1, 1, 4, 16}), f.output(f32, {1, 1, 4, 16})};
    const Tensor one = f.input(Array::of(i32, {1}));
    project_qkv(c, f.input(f32, {1, 1, 32}), {f.input(f32, {48, 32})}, one,
                RopeTable(f.device(), {16}), cache,
                {.bias = cache.values.reshaped({64}).slice(0, 0, 48), .places = {one}});
  }));
}

}  // namespace

void add_project_qkv_cases(std::vector<Case>& cases) {
  for (const Tuning& form : kernel_forms())
    add_forms(Group(cases, "fused").tuned(form).standard_if(!form.contains("wide_index")));
  Group(cases, "wide").tuned({{"wide_index", 1}}).add(qkv_case({dense({"", 7, 0, 64})}));
  add_refusals(Group(cases, "refusals"));
}

}  // namespace lanewise::suite
