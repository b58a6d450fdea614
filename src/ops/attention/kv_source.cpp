#include "ops/attention/kv_source.h"

#include <string_view>

#include <lanewise/dsl.h>

namespace lanewise::ops {
namespace {

View declare_table(Kernel& k, std::string_view name, int rank = 1) {
  return k.in(name, i32, {rank, Layout::strided});
}

/// An assertion that only the group's first thread reports.
void expect(const Val& holds, const Format& problem, std::initializer_list<Operand> values) {
  assert_that(holds | (thread_id() != 0), problem, values);
}

Val find_length(Kernel& k, const KvForm& form, const Val& sequence, const Val& capacity) {
  if (!k.variant("lengths", form.has_lengths)) return capacity;
  const Val length = declare_table(k, "lengths").load(sequence);
  const Val is_sound = (length >= 0) & (form.ring ? Val(true) : length <= capacity);
  expect(is_sound, "sequence {} has a length of {}, and a capacity of {}",
         {sequence, length, capacity});
  return select(is_sound, length, 0);
}

}  // namespace

AttentionInputs::AttentionInputs(Kernel& kernel, const AttentionForm& form)
    : q(kernel.in("q", form.q.dtype, form.q.spec(4))),
      k(kernel.in("k", form.kv.k.dtype, form.kv.k.spec(4))),
      v(kernel.in("v", form.kv.v.dtype, form.kv.v.spec(4))) {}

KvSource::KvSource(Kernel& k, const KvForm& form, const AttentionInputs& inputs,
                   const Val& sequence, const Val& head)
    : form_(form),
      inputs_(inputs),
      sequence_(sequence),
      head_(head),
      pages_(k.variant("pages", form.page_size > 0) ? std::optional(declare_table(k, "pages", 2))
                                                    : std::nullopt),
      slots_(pages_ ? Interval{Val(0), cast(pages_->extent(1), i32) * form.page_size}
                    : rows_of_sequence(k, "keys", form.varlen, sequence, inputs.k)),
      length_(find_length(k, form, sequence, capacity())),
      round_start_(k.variant("ring", form.ring) ? (length_ - 1) / capacity() * capacity()
                                                : Val(0)) {}

Interval KvSource::positions() const {
  return {form_.ring ? max(length_ - capacity(), 0) : Val(0), length_};
}

Val KvSource::slot_of(const Val& position) const {
  if (!form_.ring) return position;
  return position - round_start_ + select(position < round_start_, capacity(), 0);
}

Val KvSource::load(KvPart part, const Val& positions, const Val& column, tiles::Shape shape,
                   CacheHint hint) const {
  const View& cache = part == KvPart::keys ? inputs_.k : inputs_.v;
  if (tiles::shape_of(positions).rows == 1)
    return tiles::load(cache, {sequence_, head_, positions, column}, shape, {.cache = hint});
  const Val slot = slot_of(positions);
  if (!pages_) {
    const Val row = select(positions >= 0, slots_.first + slot, -1);
    return tiles::load(cache, {form_.varlen ? Val(0) : sequence_, head_, row, column}, shape);
  }
  const Val entry = cast(cast(slot, u32) / form_.page_size, i32);
  const Val page = (*pages_)[sequence_].load(entry, {.mask = positions >= 0, .fallback = -1});
  return tiles::load(cache, {page, head_, cast(cast(slot, u32) % form_.page_size, i32), column},
                     shape);
}

void KvSource::check_pages(const Interval& range) const {
  if (!pages_) return;
  const Val last = range.size() - 1;
  const int step = form_.page_size;
  const Val count = select(last < 0, 0, last / step + 2);
  for (const Val i : lanewise::range(thread_id(), count, group_size()).unguarded()) {
    const Val entry = slot_of(range.first + min(i * step, last)) / step;
    const Val page = (*pages_)[sequence_].load(entry);
    assert_that((page >= 0) & (to_index(page) < inputs_.k.extent(0)),
                "entry {} of the pages of sequence {} is {}, but there are {} pages",
                {entry, sequence_, page, inputs_.k.extent(0)});
  }
}

Val KvSource::load_by_slot(const View& array, const Keys& keys, const Val& mask) const {
  const Val first_slot = keys.first - round_start_;
  if (!form_.ring) return keys.load(array, first_slot, mask);
  const Val is_older = keys.offsets < -first_slot;
  return select(is_older, keys.load(array, first_slot + capacity(), mask & is_older),
                keys.load(array, first_slot, mask & !is_older));
}

Interval rows_of_sequence(Kernel& k, const std::string& what, bool is_varlen, const Val& sequence,
                          const View& view) {
  const Val rows = cast(view.extent(2), i32);
  if (!k.variant("packed_" + what, is_varlen)) return {Val(0), rows};
  const View starts = declare_table(k, what + "_starts");
  const Val longest = k.scalar("longest_" + what, i32);
  const Val first = starts.load(sequence);
  const Val end = starts.load(sequence + 1);
  const Val is_sound = (first >= 0) & (first <= end) & (end <= rows) & (end - first <= longest);
  const std::string problem =
      "the packed " + what +
      " of sequence {} go from {} to {}, but there are {} in all, and at most {} in one";
  expect(is_sound, std::string_view(problem), {sequence, first, end, rows, longest});
  return {select(is_sound, first, 0), select(is_sound, end, 0)};
}

Val is_outside_packed_queries(Kernel& k, const Val& row) {
  const View starts = declare_table(k, "queries_starts");
  return (row < to_index(starts.load(0))) | (row >= to_index(starts.load(starts.extent(0) - 1)));
}

}  // namespace lanewise::ops
