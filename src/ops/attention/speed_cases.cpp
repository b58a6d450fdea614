#include <algorithm>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "ops/attention/cases.h"

namespace lanewise::suite {
namespace {

/// The heads of Llama 3 8B. A single query sees every key, so it needs no causal mask.
AttentionSpec row(int64_t queries, int64_t capacity, int64_t head_size = 128) {
  return {.heads = 32,
          .key_heads = 8,
          .queries = queries,
          .capacity = capacity,
          .head_size = head_size,
          .causal = queries > 1,
          .q = data::device_random(),
          .k = data::device_random(),
          .v = data::device_random()};
}

constexpr int64_t usual_page = 128;

/// As an engine calls it: the page table's width is a power of two.
AttentionSpec paged(int64_t queries, std::vector<int64_t> lengths, int64_t page_size = usual_page) {
  AttentionSpec spec =
      row(queries, ceil_power_of_two(std::max(std::ranges::max(lengths), page_size)));
  spec.causal = true;
  spec.sequences = std::ssize(lengths);
  spec.lengths = std::move(lengths);
  spec.page_size = page_size;
  spec.finite_padding = true;
  return spec;
}

/// Lengths that are spread evenly from `shortest` to `longest`, in a mixed order.
std::vector<int64_t> mixed(int64_t sequences, int64_t shortest, int64_t longest) {
  constexpr int64_t mixing_prime = 13;
  std::vector<int64_t> lengths;
  for (int64_t i = 0; i < sequences; ++i) {
    const int64_t rank = i * mixing_prime % sequences;
    lengths.push_back(shortest + (longest - shortest) * rank / (sequences - 1));
  }
  return lengths;
}

/// The last `queries` of each sequence.
AttentionSpec chunks(const std::vector<int64_t>& queries, std::vector<int64_t> lengths,
                     int64_t page_size = usual_page) {
  AttentionSpec spec = paged(std::ranges::max(queries), std::move(lengths), page_size);
  spec.packed_queries = queries;
  return spec;
}

void add_paged_rows(std::vector<Case>& cases) {
  const Group prefill(cases, "paged-prefill", Tier::gpu_speed);
  prefill.add(attention_case(chunks({4096, 0}, {4096, 0})));
  prefill.add(attention_case(chunks({2000, 10, 10, 10, 0}, {6000, 900, 300, 2500, 0})));
  prefill.add(attention_case(chunks({1000, 2700, 396}, {5000, 2700, 396})));

  const Group decode(cases, "paged-decode", Tier::gpu_speed);
  decode.add(attention_case(paged(1, mixed(32, 512, 8192))));
  decode.add(attention_case(paged(1, mixed(100, 50, 3001))));
  decode.add(attention_case(paged(1, mixed(256, 100, 2000))));
  std::vector<int64_t> skewed = mixed(48, 100, 1500);
  skewed[40] = 60000;
  decode.add(attention_case(paged(1, skewed)));

  const Group more(cases, "paged-decode-more", Tier::gpu_speed);
  for (const int64_t length : {128, 1050, 8200, 32768})
    more.add(attention_case(paged(1, {length})));
  for (const int64_t count : {8, 64}) more.add(attention_case(paged(1, mixed(count, 1000, 1050))));
  more.add(attention_case(chunks(std::vector<int64_t>(32, 5), mixed(32, 500, 2000))));
  for (const int64_t page_size : {64, 16})
    more.add(attention_case(paged(1, mixed(32, 512, 8192), page_size)));
  Group(cases, "paged-prefill-more", Tier::gpu_speed)
      .add(attention_case(chunks({4096, 0}, {4096, 0}, 64)));
}

void add_rows_without_bar(const Group& group) {
  AttentionSpec spec = row(4096, 4096);
  spec.causal = false;
  group.add(attention_case(spec));
  group.add(attention_case(row(4096, 4096, 64)));
  group.add(attention_case(row(1024, 1024)));
  group.add(attention_case(row(1, 32768, 64)));
  group.add(attention_case(row(1, 2048)));
  spec = row(1, 4096);
  spec.sequences = 16;
  group.add(attention_case(spec));
}

void add_gpu_rows(std::vector<Case>& cases) {
  const Group prefill(cases, "attention-prefill", Tier::gpu_speed);
  prefill.quick().add(attention_case(row(8192, 8192)));
  for (const int64_t size : {8000, 4096}) prefill.add(attention_case(row(size, size)));

  const Group decode(cases, "attention-decode", Tier::gpu_speed);
  decode.quick().add(attention_case(row(1, 32768)));
  for (const int64_t size : {30001, 40000}) decode.add(attention_case(row(1, size)));

  add_paged_rows(cases);

  AttentionSpec modified = row(8192, 8192);
  modified.score_mod = ScoreModKind::alibi;
  Group(cases, "score-mod", Tier::gpu_speed).add(attention_case(modified));
  modified = row(8192, 8192);
  modified.causal = false;
  modified.mask_mod = MaskModKind::causal;
  Group(cases, "mask-mod", Tier::gpu_speed).add(attention_case(modified));

  add_rows_without_bar(Group(cases, "attention-more", Tier::gpu_speed));
}

void add_cpu_rows(std::vector<Case>& cases) {
  const Group cpu(cases, "cpu-attention", Tier::cpu_speed);
  for (AttentionSpec spec : {row(512, 512, 64), row(1, 8192, 64)}) {
    spec.dtype = f32;
    (spec.causal ? cpu.quick() : cpu).add(attention_case(spec));
  }
}

}  // namespace

void add_attention_speed_rows(std::vector<Case>& cases) {
  add_gpu_rows(cases);
  add_cpu_rows(cases);
}

}  // namespace lanewise::suite
