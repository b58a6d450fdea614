#include "ops/attention/kv_source.h"

#include <lanewise/dsl.h>

namespace lanewise::ops {
namespace {

Val find_length(const KvForm& form, const AttentionInputs& inputs, const Val& sequence,
                const Val& capacity, InputChecks& checks) {
  if (!inputs.lengths) return capacity;
  const Val length = inputs.lengths->load(sequence);
  const Val is_sound = (length >= 0) & (form.ring ? Val(true) : length <= capacity);
  checks.expect(is_sound, "sequence {} has a length of {}, and a capacity of {}",
                {sequence, length, capacity});
  return select(is_sound, length, 0);
}

}  // namespace

KvSource::KvSource(Kernel& k, const KvForm& form, const AttentionInputs& inputs,
                   const Val& sequence, const Val& head, InputChecks& checks)
    : form_(form),
      inputs_(inputs),
      sequence_(sequence),
      head_(head),
      slots_(inputs.pages ? Interval{Val(0), cast(inputs.pages->extent(1), i32) * form.page_size}
                          : inputs.key_rows.of(sequence, checks)),
      length_(find_length(form, inputs, sequence, capacity(), checks)),
      round_start_(k.variant("ring", form.ring) ? (length_ - 1) / capacity() * capacity()
                                                : Val(0)) {}

Interval KvSource::positions() const {
  return {form_.ring ? max(length_ - capacity(), 0) : Val(0), length_};
}

Val KvSource::slot_of(const Val& position) const {
  if (!form_.ring) return position;
  return position - round_start_ + select(position < round_start_, capacity(), 0);
}

Val KvSource::entry_of(const Val& slot) const {
  return cast(cast(slot, u32) / form_.page_size, i32);
}

Val KvSource::page_of(const Val& slot, const LoadOptions& options) const {
  return inputs_.pages.value()[sequence_].load(entry_of(slot), options);
}

Val KvSource::is_page(const Val& entry) const {
  return (entry >= 0) & (to_index(entry) < inputs_.k.extent(0));
}

tiles::Corner KvSource::corner_of(const KvRows& rows, int count, const Val& column) const {
  const Val& positions = rows.positions;
  if (!inputs_.pages) {
    if (tiles::shape_of(positions).rows == 1) return {sequence_, head_, positions, column};
    const Val row = select(positions >= 0, slots_.first + slot_of(positions), -1);
    return {form_.varlen ? Val(0) : sequence_, head_, row, column};
  }
  if (Kernel::current().variant("page_per_tile", rows.page.has_value())) {
    const Val row = positions - entry_of(rows.first_key) * form_.page_size;
    const Val exists = is_page(*rows.page);
    return {select(exists, *rows.page, 0), head_, select(exists, row, -count), column};
  }
  const Val slot = slot_of(positions);
  return {page_of(slot, {.mask = positions >= 0, .fallback = -1}), head_,
          cast(cast(slot, u32) % form_.page_size, i32), column};
}

Val KvSource::load(KvPart part, const KvRows& rows, const Val& column, tiles::Shape shape,
                   CacheHint hint) const {
  return tiles::load(part == KvPart::keys ? inputs_.k : inputs_.v,
                     corner_of(rows, shape.rows, column), shape, {.cache = hint});
}

void KvSource::check_pages(const Interval& range) const {
  if (!inputs_.pages) return;
  const Val last = range.size() - 1;
  const int step = form_.page_size;
  const Val count = select(last < 0, 0, last / step + 2);
  for (const Val i : lanewise::range(thread_id(), count, group_size()).unguarded()) {
    const Val entry = slot_of(range.first + min(i * step, last)) / step;
    const Val page = (*inputs_.pages)[sequence_].load(entry);
    assert_that(is_page(page), "entry {} of the pages of sequence {} is {}, but there are {} pages",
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

}  // namespace lanewise::ops
