#include "ops/attention/shares.h"

#include <vector>

#include <lanewise/dsl.h>

namespace lanewise::ops {
namespace {

/// Each thread scans all the lengths by itself, since the producer thread needs the result too.
/// This many loads are in flight.
constexpr int lengths_at_once = 16;

/// What it costs to start and finish a piece. Each pair counts this many tiles after its last.
constexpr int tiles_per_piece = 1;

}  // namespace

Val slot_of_piece(const Val& group, const Val& starts_pair) {
  return 2 * group + cast(starts_pair, i32);
}

KvShare::KvShare(Kernel& k, const AttentionSpec& spec, const AttentionInputs& inputs)
    : k_(k),
      spec_(spec),
      inputs_(inputs),
      sequences_(k.scalar("sequences", i32)),
      most_keys_(k.scalar("most_keys", i32)),
      total_(count_all_tiles()),
      size_(max(ceil_div(total_, group_count()), k.scalar("least_share", i32))),
      next_(min(group_id() * size_, total_)) {
  skip_sequences(lengths_at_once);
  skip_sequences(1);
}

Val KvShare::tiles_of(const Val& sequence) const {
  const Val exists = sequence < sequences_;
  const Val length = inputs_.lengths.value().load(sequence, {.mask = exists});
  const Val keys = cast(clamp(length, 0, most_keys_), u32);
  return cast((keys + (spec_.keys - 1)) / spec_.keys, i32) + select(exists, tiles_per_piece, 0);
}

Val KvShare::tiles_from(const Val& sequence, int count) const {
  std::vector<Val> tiles;
  tiles.reserve(count);
  for (int i = 0; i < count; ++i) tiles.push_back(tiles_of(sequence + i));
  return sum(pack(tiles)) * inputs_.kv_heads();
}

Val KvShare::count_all_tiles() const {
  Var total = Val(0);
  for (const Val first : range(0, sequences_, lengths_at_once).unguarded().unrolled(1))
    total += tiles_from(first, lengths_at_once);
  return total;
}

void KvShare::skip_sequences(int count) {
  loop([&] {
    const Val end = sequence_start_ + tiles_from(sequence_, count);
    break_if((end > next_) | (next_ == total_));
    sequence_ += count;
    sequence_start_ = end;
  });
}

void KvShare::for_each_piece(const std::function<void(const QueryBlock&, const KvPiece&)>& attend) {
  const View cuts = k_.out("cuts", i32, {.rank = 2})[group_id()];
  const auto write_cut = [&](const Val& fields) {
    when((thread_id() == 0) & (group_id(2) == 0),
         [&] { cuts.store(0, fields, {.aligned = false}); });
  };
  write_cut(splat(Val(0), KvCut::columns));
  const Val end = min(next_ + size_, total_);
  loop([&] {
    break_if(next_ >= end);
    const Val tiles = tiles_of(sequence_);
    const Val kv_head = (next_ - sequence_start_) / tiles;
    const Val pair_start = sequence_start_ + kv_head * tiles;
    const Val pair_end = pair_start + tiles;
    const Val starts_pair = next_ == pair_start;
    const Val ends_pair = pair_end <= end;
    // The last piece also takes any tiles that the estimate has missed.
    const Interval own{next_ - pair_start,
                       select(ends_pair, INT32_MAX / spec_.keys, end - pair_start)};
    const QueryBlock block(k_, spec_, inputs_, {sequence_, kv_head, Val(0), own});
    block.report_faults();
    when(!block.is_empty(), [&] {
      when(starts_pair & !ends_pair, [&] {
        const OutputRow first = block.output_row(Val(0));
        const Val pieces = (pair_end - 1) / size_ - group_id() + 1;
        write_cut(pack({block.rows(), pieces, first.batch, first.head, first.query}));
      });
      attend(block, {starts_pair & ends_pair, slot_of_piece(group_id(), starts_pair)});
    });
    const Val ends_sequence = kv_head == inputs_.kv_heads() - 1;
    sequence_ += cast(ends_sequence, i32);
    sequence_start_ = select(ends_sequence, pair_end, sequence_start_);
    next_ = pair_end;
  });
}

}  // namespace lanewise::ops
