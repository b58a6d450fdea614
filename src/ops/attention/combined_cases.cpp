#include <initializer_list>

#include "base/arithmetic.h"
#include "ops/attention/cases.h"

namespace lanewise::suite {
namespace {

constexpr int standard_count = 4;
constexpr int full_count = 40;

class Draws {
 public:
  explicit Draws(uint64_t seed) : state_(scramble(seed)) {}

  /// Both ends are included.
  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(scramble(++state_) % (most - least + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// A count for each sequence. One of them is `most`.
  std::vector<int64_t> counts(int64_t sequences, int64_t most) {
    std::vector<int64_t> drawn(sequences);
    for (int64_t& count : drawn) count = between(0, most);
    drawn[between(0, sequences - 1)] = most;
    return drawn;
  }

 private:
  uint64_t state_;
};

void draw_scores(Draws& draws, AttentionSpec& spec) {
  spec.causal = draws.one_in(2);
  if (draws.one_in(2)) spec.window = draws.between(1, spec.capacity);
  if (draws.one_in(3)) spec.scale = 0.25F;
  if (draws.one_in(3)) spec.softcap = draws.among({1.5F, 30.0F});
  if (draws.one_in(3)) spec.sinks = draws.among({f32, spec.dtype});
  if (draws.one_in(2)) spec.mask = draws.among({boolean, boolean, f32, spec.dtype});
  spec.mask_axes =
      draws.among({MaskAxes::all, MaskAxes::queries_and_keys, MaskAxes::sequences_and_keys});
  spec.log_sum_exp = draws.one_in(2);
}

void draw_cache(Draws& draws, AttentionSpec& spec) {
  if (draws.one_in(3)) {
    spec.page_size = draws.among({1, 7, 16, 128, 64});
    spec.capacity = round_up(spec.capacity, *spec.page_size);
  } else if (draws.one_in(2)) {
    spec.packed_keys = draws.counts(spec.sequences, spec.capacity);
  }
  if (draws.one_in(3)) spec.packed_queries = draws.counts(spec.sequences, spec.queries);
  spec.gives_longest = !draws.one_in(3);
  spec.ring = draws.one_in(3);
  if (!spec.ring && draws.one_in(3)) return;
  for (int64_t i = 0; i < spec.sequences; ++i) {
    const int64_t capacity = spec.packed_keys.empty() ? spec.capacity : spec.packed_keys[i];
    spec.lengths.push_back(draws.between(0, spec.ring ? 3 * capacity : capacity));
  }
}

AttentionSpec combination(uint64_t seed) {
  Draws draws(seed);
  AttentionSpec spec;
  spec.dtype = draws.among({bf16, bf16, f16, f32});
  spec.sequences = draws.between(1, 3);
  spec.key_heads = draws.between(1, 2);
  spec.heads = spec.key_heads * draws.among({1, 2, 3, 4});
  spec.queries = draws.one_in(2) ? draws.between(1, 4) : draws.between(5, 140);
  spec.capacity = draws.between(1, 300);
  spec.head_size = draws.among({32, 40, 64, 64, 80, 128});
  if (draws.one_in(5)) spec.value_size = draws.among({24, 96});
  spec.heads_inside = draws.one_in(3);
  if (draws.one_in(5)) spec.in = draws.among({Layout::pitched, Layout::sliced});
  if (draws.one_in(5)) spec.extras = draws.among({Layout::strided, Layout::flipped});
  draw_scores(draws, spec);
  draw_cache(draws, spec);
  if (draws.one_in(2)) spec.score_mod = static_cast<ScoreModKind>(draws.between(1, 4));
  if (draws.one_in(2)) spec.mask_mod = static_cast<MaskModKind>(draws.between(1, 5));
  return spec;
}

}  // namespace

void add_attention_combinations(const Group& group) {
  for (int seed = 0; seed < full_count; ++seed) {
    Tuning tuning;
    if (seed % 4 == 1) tuning["attention.splits"] = 2 + seed % 3;
    if (seed % 4 == 3) tuning["attention.shares"] = seed / 4 + 1;
    if (seed % 3 == 2) tuning["attention.ragged"] = 1;
    if (seed % 7 == 6) tuning["reproducible"] = 1;
    if (seed % 4 == 2) tuning["async_units"] = 0;
    group.standard_if(seed < standard_count).tuned(tuning).add(attention_case(combination(seed)));
  }
}

}  // namespace lanewise::suite
