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

/// Lengths that are spread evenly from `shortest` to `longest`, in a mixed order.
AttentionSpec paged(int64_t sequences, int64_t shortest, int64_t longest) {
  constexpr int64_t page_size = 16;
  constexpr int64_t mixing_prime = 13;
  AttentionSpec spec = row(1, round_up(longest, page_size));
  spec.sequences = sequences;
  spec.page_size = page_size;
  for (int64_t i = 0; i < sequences; ++i) {
    const int64_t rank = i * mixing_prime % sequences;
    spec.lengths.push_back(shortest + (longest - shortest) * rank / (sequences - 1));
  }
  return spec;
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

  const Group pages(cases, "attention-paged", Tier::gpu_speed);
  pages.add(attention_case(paged(32, 512, 8192)));
  pages.add(attention_case(paged(27, 500, 9001)));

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
