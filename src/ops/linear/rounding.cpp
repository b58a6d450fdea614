#include "ops/linear/rounding.h"

#include <lanewise/dsl.h>

#include "ops/linear/kernels.h"
#include "ops/weights/packing.h"

namespace lanewise::ops {
namespace {

constexpr int scale_word = 2 * unit_shares;

// A block's records: each token's quads, then for each pair of tokens their scales and their scaled
// sums, and then likewise the scaled sums of their lower halves and of their upper ones.
constexpr int block_words = block_tokens * record_words;
constexpr int scales_start = block_tokens * scale_word;
constexpr int halves_start = scales_start + 2 * block_tokens;

void store_in_block(const View& records, const Val& unit, const Val& token, const Val& record) {
  const Val start = unit * block_words;
  records.store(start + token * scale_word, subvector(record, 0, scale_word));
  const Val scale = record.element(scale_word);
  const Val sums =
      bitcast(bitcast(scale, f32) * cast(subvector(record, scale_word + 1, 3), f32), i32);
  const Val in_pairs = start + token / 2 * 4 + token % 2;
  records.store(in_pairs + scales_start, scale);
  records.store(in_pairs + scales_start + 2, sums.element(2));
  for (const int half : {0, 1})
    records.store(in_pairs + halves_start + 2 * half, sums.element(half));
}

void round_rows(Kernel& k, const RoundRowsSpec& s) {
  k.index_type(s.index_type);
  const View x = k.in("x", s.x.dtype, s.x.spec(s.rank));
  const View records = k.out("records", i32, {.rank = 2, .alignment = 16});
  k.threads(s.threads);
  k.describe_launch(k.variant("blocks", s.interleaves)
                        ? "Along x, eight groups for each row of records, which has eight of x."
                        : "Along x, a group for each row.");
  k.describe_launch("Along y, any number, which share the row.");
  let_later_launches_start();
  wait_for_earlier_launches();
  const Val row = to_index(group_id());
  const View source = x.row(min(row, x.row_count() - 1));
  const Val units = x.extent(-1) / unit_size;
  const Val all_units = records.extent(1) / (s.interleaves ? block_words : record_words);
  const Val first = to_index(group_id(1)) * s.threads + to_index(thread_id());
  for (const Val unit : range(first, all_units, to_index(group_count(1)) * s.threads).unrolled(1)) {
    if (s.interleaves) {
      const Val record =
          select(unit < units, round_unit(load_unit(source, min(unit, units - 1))), 0);
      store_in_block(records[row / block_tokens], unit, row % block_tokens, record);
    } else {
      records[row].store(unit * record_words, round_unit(load_unit(source, unit)));
    }
  }
}

}  // namespace

Val load_unit(const View& row, const Val& unit) {
  return cast(row.load(unit * unit_size, {.width = unit_size}), f32);
}

Val round_unit(const Val& values) {
  constexpr float least = 0x1p-120F;     // 127 over a smaller one would overflow.
  constexpr float to_whole = 0x1.8p23F;  // A sum with this has the whole number in its low bits.
  // As bits, so that a NaN is the largest and reaches the result.
  const Val largest = bitcast(reduce(bitcast(abs(values), i32), Combine::max), f32);
  const Val factor = select(largest < least, 0, 127 / largest);
  const Val levels = cast(bitcast(fma(values, factor, to_whole), i32), i8);

  std::vector<int> picks(unit_size);
  for (int i = 0; i < unit_size; ++i) picks[i] = column_of(i / share_size, i % share_size);
  const Val quads = swizzle(levels, picks);
  const Val sums = dot4(splat(Val(u8, 1), unit_size), quads, 0);
  const Val low = sum(swizzle(sums, {0, 2, 4, 6}));
  const Val high = sum(swizzle(sums, {1, 3, 5, 7}));
  return pack({bitcast(quads, i32), bitcast(largest * (1.F / 127), i32), low, high, low + high});
}

RoundedUnit::RoundedUnit(const View& records, const Val& unit) {
  // A CPU can repeat a word across a vector as it loads it.
  const int width = Kernel::current().target().simt ? record_words : 1;
  for (int first = 0; first < record_words; first += width) {
    const Val loaded = records.load(unit * record_words + first, {.width = width});
    for (int i = 0; i < width; ++i) words_.push_back(loaded.element(i));
  }
}

Val RoundedUnit::quad(int share, int half) const { return words_.at(2 * share + half); }
Val RoundedUnit::scale() const { return bitcast(words_.at(scale_word), f32); }
Val RoundedUnit::sum(int half) const { return words_.at(scale_word + 1 + half); }

RoundedBlock RoundedBlock::load(const View& records, const Val& unit, bool by_halves) {
  const Val start = unit * block_words;
  const auto of_pair = [&](int first) {
    const Val at = start + to_index(lane_id() % unit_shares * 4) + first;
    return bitcast(records.load(at, {.width = 4}), f32);
  };
  const Val quads = records.load(start + to_index(lane_id() * 2), {.width = 2});
  const Val whole = of_pair(scales_start);
  if (!by_halves) return {quads, subvector(whole, 0, 2), {subvector(whole, 2, 2)}};
  const Val halves = of_pair(halves_start);
  return {quads, subvector(whole, 0, 2), {subvector(halves, 0, 2), subvector(halves, 2, 2)}};
}

KernelDef round_rows_kernel(const RoundRowsSpec& spec) {
  return define_kernel("linear_round_rows", round_rows, spec);
}

}  // namespace lanewise::ops
