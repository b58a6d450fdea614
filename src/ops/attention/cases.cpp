#include "ops/attention/cases.h"

#include <limits>
#include <utility>
#include <vector>

// A kernel is compiled for each dtype, head size, set of options and tuning, but not for each
// length, so the lists vary the lengths most.

namespace lanewise::suite {
namespace {

using Change = void (*)(AttentionSpec&);

/// More than one tile of queries and of keys, with a partial tile at the end of each.
AttentionSpec prefill(int64_t queries = 131, int64_t capacity = 150) {
  return {.queries = queries, .capacity = capacity};
}

AttentionSpec decode(int64_t queries = 1, int64_t capacity = 523) {
  return {.heads = 8, .key_heads = 2, .queries = queries, .capacity = capacity};
}

template <class Alter>
AttentionSpec changed(AttentionSpec spec, const Alter& alter) {
  alter(spec);
  return spec;
}

/// Also asks for the log-sum-exp, which is f32, and so reveals one wrongly masked key among
/// thousands.
AttentionSpec causal(AttentionSpec spec) {
  spec.causal = spec.log_sum_exp = true;
  return spec;
}

/// Three sequences: one full, one that ends inside a tile and a page, and one empty.
void set_lengths(AttentionSpec& spec) {
  spec.sequences = 3;
  spec.lengths = {spec.capacity, spec.capacity / 2 + 2, 0};
}

void set_ring(AttentionSpec& spec) {
  spec.sequences = 3;
  spec.ring = true;
  spec.lengths = {spec.capacity / 2, 2 * spec.capacity + 37,
                  std::numeric_limits<int32_t>::max() / 2};
}

void set_pages(AttentionSpec& spec, int64_t size) {
  spec.page_size = size;
  spec.capacity += size - spec.capacity % size;
}

void set_packed_queries(AttentionSpec& spec) {
  spec.sequences = 3;
  spec.packed_queries = {spec.queries / 3 + 1, spec.queries, 0};
}

void set_packed_keys(AttentionSpec& spec) {
  spec.sequences = 3;
  spec.packed_keys = {spec.capacity / 2, spec.capacity, 0};
}

void set_paged_lengths(AttentionSpec& spec) {
  set_pages(spec, 16);
  set_lengths(spec);
}

void set_everything(AttentionSpec& spec) {
  set_pages(spec, 16);
  set_ring(spec);
  set_packed_queries(spec);
  spec.causal = spec.log_sum_exp = true;
  spec.window = 100;
  spec.softcap = 3;
  spec.sinks = f32;
  spec.mask = boolean;
}

void add_sizes(const Group& group) {
  const Group full = group.standard_if(false);
  group.add(attention_case(prefill()));
  group.add(attention_case(decode()));
  group.add(attention_case(causal(prefill(129, 129))));
  group.add(attention_case(causal(prefill(131, 70))));
  group.add(attention_case(causal(decode(3))));
  group.add(attention_case(causal(decode(1, 0))));
  full.add(attention_case(causal(prefill(131, 0))));
  full.add(attention_case(prefill(0, 5)));
  for (const int64_t size : {1, 2, 17, 63, 64, 65, 127, 128, 256, 257, 1031}) {
    full.add(attention_case(causal(prefill(size, size))));
    full.add(attention_case(causal(decode(1, size))));
  }
  for (const int64_t queries : {2, 4, 5, 8, 16, 33, 200}) {
    full.add(attention_case(causal(decode(queries, 1031))));
  }
  full.add(attention_case(causal(decode(1, 65537))));
  full.add(attention_case(prefill(65537, 5)));
  full.add(attention_case({.sequences = 65537, .heads = 1, .capacity = 3, .head_size = 32}));
  full.add(attention_case({.heads = 65538, .key_heads = 32769, .capacity = 3, .head_size = 32}));
}

void add_heads(const Group& group) {
  const Group full = group.standard_if(false);
  for (const int64_t size : {1, 32, 40, 67, 80, 96, 128, 256, 512, 576}) {
    const auto resize = [size](AttentionSpec& spec) { spec.head_size = size; };
    group.standard_if(size == 80 || size == 128)
        .add(attention_case(changed(causal(prefill()), resize)));
    group.standard_if(size == 67 || size == 512)
        .add(attention_case(changed(causal(decode(1, 150)), resize)));
  }
  for (const AttentionSpec& base : {causal(prefill()), causal(decode())}) {
    for (const auto& [keys, values] : {std::pair{192, 128}, {32, 72}, {576, 512}}) {
      AttentionSpec spec = base;
      spec.head_size = keys;
      spec.value_size = values;
      group.standard_if(keys == (spec.queries > 1 ? 32 : 576)).add(attention_case(spec));
    }
    for (const auto& [heads, key_heads] : {std::pair{3, 3}, {6, 2}, {7, 1}, {40, 2}, {71, 1}}) {
      AttentionSpec spec = base;
      spec.sequences = 2;
      spec.heads = heads;
      spec.key_heads = key_heads;
      full.add(attention_case(spec));
    }
    for (const DType dtype : {f16, f32}) {
      AttentionSpec spec = base;
      spec.dtype = dtype;
      group.standard_if(spec.queries > 1).add(attention_case(spec));
      spec.head_size = dtype == f32 ? 512 : 128;
      full.add(attention_case(spec));
      spec.head_size = 576;
      spec.value_size = 512;
      full.add(attention_case(spec));
    }
  }
}

/// Which of a pair of cases is in the standard tier.
enum class Standard : uint8_t { neither, prefill, decode };

/// Adds a prefill case and a decode case.
void add_both(const Group& group, Change change, Standard standard = Standard::neither) {
  group.standard_if(standard == Standard::prefill).add(attention_case(changed(prefill(), change)));
  group.standard_if(standard == Standard::decode).add(attention_case(changed(decode(2), change)));
}

void add_score_options(const Group& group) {
  add_both(group, [](AttentionSpec& spec) { spec.causal = true; });
  add_both(group, [](AttentionSpec& spec) { spec.log_sum_exp = true; });
  add_both(group, [](AttentionSpec& spec) { spec.window = 37; }, Standard::prefill);
  // Scores in the hundreds, which overflow exp unless the row max is subtracted.
  add_both(group, [](AttentionSpec& spec) { spec.scale = 16; }, Standard::prefill);
  add_both(group, [](AttentionSpec& spec) { spec.softcap = 1.5; }, Standard::prefill);
  add_both(group, [](AttentionSpec& spec) {
    spec.scale = 16;
    spec.softcap = 2;
  });
  add_both(group, [](AttentionSpec& spec) { spec.sinks = bf16; }, Standard::prefill);
  add_both(group, [](AttentionSpec& spec) { spec.mask = boolean; }, Standard::prefill);
  add_both(group, [](AttentionSpec& spec) { spec.mask = bf16; }, Standard::decode);
  add_both(group, [](AttentionSpec& spec) {
    spec.mask = f32;
    spec.mask_axes = MaskAxes::queries_and_keys;
  });
  for (const int64_t window : {int64_t{1}, int64_t{64}, int64_t{129}, INT64_MAX}) {
    for (AttentionSpec spec : {causal(prefill(400, 523)), causal(decode(3))}) {
      spec.window = window;
      group.standard_if(false).add(attention_case(spec));
    }
  }
}

void add_mods(const Group& group) {
  const Group full = group.standard_if(false);
  for (const ScoreModKind kind : {ScoreModKind::alibi, ScoreModKind::symmetric_alibi,
                                  ScoreModKind::relative_bias, ScoreModKind::by_every_index}) {
    for (AttentionSpec spec : {causal(prefill()), causal(decode(2))}) {
      spec.score_mod = kind;
      spec.causal = kind == ScoreModKind::alibi;
      group.standard_if(spec.causal && spec.queries > 2).add(attention_case(spec));
      full.add(attention_case(changed(spec, set_everything)));
    }
  }
  for (const MaskModKind kind : {MaskModKind::causal, MaskModKind::band, MaskModKind::documents,
                                 MaskModKind::prefix, MaskModKind::by_every_index}) {
    for (AttentionSpec spec : {prefill(400, 523), decode(2, 1031)}) {
      spec.sequences = 2;
      spec.mask_mod = kind;
      spec.log_sum_exp = true;
      full.add(attention_case(spec));
      full.add(attention_case(changed(spec, set_everything)));
      full.tuned({{"attention.splits", 3}, {"wide_index", 1}}).add(attention_case(spec));
    }
  }
  group.add(attention_case(changed(prefill(131, 300), [](AttentionSpec& spec) {
    spec.mask_mod = MaskModKind::documents;
    spec.score_mod = ScoreModKind::relative_bias;
  })));
  // There are more tiles than the kernel that lists them has threads.
  full.tuned({{"attention.splits", 1}})
      .add(attention_case(changed(causal(decode(2, 70001)), [](AttentionSpec& spec) {
        spec.mask_mod = MaskModKind::by_every_index;
      })));
  group.tuned({{"attention.lists_tiles", 1}, {"wide_index", 1}})
      .add(attention_case(changed(prefill(), [](AttentionSpec& spec) { spec.mask = boolean; })));
  add_both(group.tuned({{"attention.lists_tiles", 1}}), [](AttentionSpec& spec) {
    spec.mask = boolean;
    spec.mask_values = data::formula("stripes", [](int64_t i) { return i / 400 % 2; });
    spec.capacity = 800;
    set_ring(spec);
  });
}

void add_cache_options(const Group& group) {
  add_both(group, set_lengths, Standard::prefill);
  add_both(group, set_ring, Standard::decode);
  add_both(group, set_paged_lengths, Standard::decode);
  add_both(group, set_packed_queries);
  add_both(group, set_packed_keys);
  add_both(group, set_everything, Standard::prefill);
  add_both(group, [](AttentionSpec& spec) { set_pages(spec, 16); });
  const Change both_packed = [](AttentionSpec& spec) {
    set_packed_queries(spec);
    set_packed_keys(spec);
    spec.causal = spec.heads_inside = true;
  };
  add_both(group, both_packed, Standard::prefill);
  const Group full = group.standard_if(false);
  for (const AttentionSpec& base : {causal(prefill()), causal(decode())}) {
    full.add(attention_case(changed(base, set_lengths)));
    full.add(attention_case(changed(base, set_ring)));
    for (const int64_t size : {1, 24, 256}) {
      AttentionSpec spec = base;
      set_pages(spec, size);
      full.add(attention_case(changed(spec, set_lengths)));
    }
    AttentionSpec spec = changed(base, both_packed);
    spec.gives_longest = false;
    full.add(attention_case(spec));
  }
}

/// Pages that hold whole tiles, and the two schedules for uneven batches.
void add_serving(const Group& group) {
  const Group full = group.standard_if(false);
  const auto paged = [](AttentionSpec spec, int64_t page_size, std::vector<int64_t> lengths) {
    set_pages(spec, page_size);
    spec.sequences = std::ssize(lengths);
    spec.lengths = std::move(lengths);
    return causal(spec);
  };
  for (const int64_t page_size : {128, 64, 256, 16}) {
    const Group some = group.standard_if(page_size == 128);
    AttentionSpec chunks = paged(prefill(200, 300), page_size, {131, 300, 0, 256, 1, 70});
    chunks.packed_queries = {10, 200, 0, 65, 1, 64};
    some.add(attention_case(chunks));
    chunks.window = 90;
    full.tuned({{"attention.splits", 2}}).add(attention_case(chunks));

    const AttentionSpec batch = paged(decode(), page_size, {130, 0, 523, 1, 256});
    some.tuned({{"attention.shares", 7}}).add(attention_case(batch));
    full.add(attention_case(paged(decode(), page_size, {300})));
    AttentionSpec drafts = paged(decode(5), page_size, {130, 0, 523, 5, 257});
    drafts.packed_queries = {3, 0, 5, 5, 1};
    drafts.window = 200;
    drafts.sinks = f32;
    drafts.log_sum_exp = page_size != 128;
    for (const int64_t shares : {1, 5, 100})
      some.standard_if(page_size == 128 && shares == 5)
          .tuned({{"attention.shares", shares}, {"wide_index", shares == 5}})
          .add(attention_case(drafts));

    for (AttentionSpec spec : {chunks, batch, drafts}) {
      spec.finite_padding = spec.queries != 5;
      for (const int64_t splits : {1, 3}) {
        group.standard_if(page_size == 128 && spec.queries == (splits == 1 ? 200 : 1))
            .tuned({{"reproducible", 1}, {"attention.segment", 128}, {"attention.splits", splits}})
            .add(attention_case(spec));
      }
    }
  }
  // There are more sequences than are scanned at once, and a pair has more pieces than are merged.
  std::vector<int64_t> lengths(37);
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = static_cast<int64_t>(scramble(i) % 200);
  lengths[20] = 2600;
  for (const int64_t shares : {9, 200}) {
    full.tuned({{"attention.shares", shares}, {"wide_index", shares == 9}})
        .add(attention_case(paged(decode(1, 2600), 128, lengths)));
  }
  for (const int64_t size : {67, 256, 576}) {
    AttentionSpec spec = paged(decode(2, 300), 128, {300, 2, 129});
    spec.head_size = size;
    full.tuned({{"attention.shares", 4}}).add(attention_case(spec));
    full.tuned({{"reproducible", 1}}).add(attention_case(spec));
  }
  full.tuned({{"attention.shares", 5}}).add(attention_case(changed(decode(3), set_everything)));
  full.tuned({{"attention.ragged", 1}, {"attention.lists_tiles", 1}})
      .add(attention_case(changed(prefill(), set_everything)));
}

void add_views(const Group& group) {
  const Group full = group.standard_if(false);
  add_both(group, [](AttentionSpec& spec) { spec.heads_inside = true; });
  for (AttentionSpec spec : {causal(prefill()), causal(decode())}) {
    spec.sequences = 2;
    for (const Layout layout : output_views) {
      spec.in = spec.out = layout;
      group.standard_if(layout == Layout::strided && spec.queries > 1).add(attention_case(spec));
    }
    spec.in = Layout::broadcast;
    spec.out = Layout::contiguous;
    full.add(attention_case(spec));
    spec.in = Layout::contiguous;
    spec.extras = Layout::strided;
    full.add(attention_case(changed(spec, set_everything)));
  }
}

void add_variants(const Group& group) {
  const Group full = group.standard_if(false);
  for (const Tuning& form : {Tuning{{"simt", 1}},
                             {{"simt", 0}},
                             {{"async_units", 0}},
                             {{"matrix_units", 0}},
                             {{"wide_index", 1}}}) {
    group.tuned(form).standard_if(!form.contains("simt")).add(attention_case(causal(prefill())));
    full.tuned(form).add(attention_case(causal(decode())));
    full.tuned(form).add(attention_case(changed(prefill(), set_everything)));
  }
  for (const int64_t rows : {16, 64, 128}) {
    for (const int64_t keys : {32, 64, 128}) {
      AttentionSpec spec = causal(prefill(2 * rows + 1, 5 * keys + 1));
      spec.head_size = 128;
      full.tuned({{"attention.rows", rows}, {"attention.keys", keys}}).add(attention_case(spec));
    }
  }
  for (const int64_t splits : {1, 3, 64}) {
    const Tuning split{{"attention.splits", splits}};
    const AttentionSpec lengths = changed(causal(decode()), set_lengths);
    group.standard_if(splits == 3).tuned(split).add(attention_case(lengths));
    full.tuned(split).add(attention_case(changed(decode(3), set_everything)));
    full.tuned(split).add(attention_case(causal(prefill(131, 523))));
  }
  // The last KV tile ends at the largest i32 position, and the first starts inside a segment.
  AttentionSpec farthest = causal(decode(2));
  farthest.ring = true;
  farthest.lengths = {std::numeric_limits<int32_t>::max()};
  for (const int64_t splits : {1, 2})
    group.tuned({{"attention.splits", splits}}).add(attention_case(farthest));
  group.tuned({{"attention.splits", 2}, {"wide_index", 1}})
      .add(attention_case(changed(decode(), [](AttentionSpec& spec) { spec.sinks = f32; })));
}

void add_huge(const Group& group) {
  const auto add = [&](AttentionSpec spec) {
    spec.head_size = 128;
    spec.q = spec.k = spec.v = data::device_random();
    group.add(attention_case(spec));
  };
  add({.sequences = 33, .heads = 32, .key_heads = 8, .capacity = 65537});
  add({.heads = 32, .key_heads = 8, .queries = 524309, .capacity = 5});
}

}  // namespace

void add_attention_cases(std::vector<Case>& cases) {
  add_attention_contract_cases(Group(cases, "examples"));
  add_sizes(Group(cases, "sizes"));
  add_heads(Group(cases, "heads"));
  add_score_options(Group(cases, "scores"));
  add_mods(Group(cases, "mods"));
  add_cache_options(Group(cases, "caches"));
  add_serving(Group(cases, "serving"));
  add_views(Group(cases, "views"));
  add_variants(Group(cases, "variants"));
  add_attention_combinations(Group(cases, "combinations"));
  add_huge(Group(cases, "huge", Tier::huge));
  add_attention_speed_rows(cases);
}

}  // namespace lanewise::suite
