// A team moves one head of one token, for the keys and the values at once.

#include "ops/kv_cache/kernel.h"

#include <lanewise/dsl.h>

namespace lanewise::ops {
namespace {

/// Along the cache's first and third axes.
struct Place {
  Val page;
  Val slot;
  Val is_written;
};

Place place_by_slot(const View& keys, const Val& given, const Val& speaks) {
  const Val slots = keys.extent(0) * keys.extent(2);
  const Val fits = cast(given, i64) < cast(slots, i64);
  assert_that(fits | !speaks, "the slot {} is outside a cache of {}", {given, slots});
  const Val is_written = fits & (cast(given, i64) >= 0);
  const Val slot = select(is_written, to_index(given), 0);
  const Val page = slot / keys.extent(2);
  return {page, slot - page * keys.extent(2), is_written};
}

/// `from_end` is 1 for the newest token.
Place place_by_length(bool is_ring, const View& keys, const Val& sequence, const Val& given,
                      const Val& from_end, const Val& speaks) {
  const Val capacity = keys.extent(2);
  const Val length = to_index(given);
  const Val fits = (length >= 0) & (Val(is_ring) | (length <= capacity));
  assert_that(fits | !speaks, "the length {} is outside a cache of {}", {length, capacity});
  const Val is_written = fits & (from_end <= min(length, capacity));
  const Val position = select(is_written, length - from_end, 0);
  return {sequence, is_ring ? position % capacity : position, is_written};
}

void append_kv(Kernel& k, const AppendSpec& spec) {
  const RowWalk& walk = spec.walk;
  declare_walk(k, walk);
  const bool is_paged = k.variant("paged", spec.form == CacheForm::paged);
  const bool is_ring = k.variant("ring", spec.form == CacheForm::ring);
  const View places = k.in("places", spec.places_dtype, {is_paged ? 2 : 1, Layout::strided});
  std::vector<View> news{k.in("k", spec.dtype, walk.view())};
  std::vector<View> caches{k.inout("keys", spec.cache_dtype, walk.view())};
  if (spec.has_values) {
    news.push_back(k.in("v", spec.dtype, walk.view()));
    caches.push_back(k.inout("values", spec.cache_dtype, walk.view()));
  }
  let_later_launches_start();
  wait_for_earlier_launches();

  const Val heads = news[0].extent(1);
  const Val tokens = news[0].extent(2);
  for_each_row(walk, news[0], [&](const RowPart& part) {
    const Row& row = part.elements;
    std::vector<Row::Values> held;
    for (const View& source : news)
      held.push_back(
          row.hold([&](const RowChunk& chunk) { return chunk.load(source.row(part.row)); }));

    const Val token = part.row % tokens;
    const Val head = part.row / tokens % heads;
    const Val sequence = part.row / tokens / heads;
    const Val speaks = row.leads() & (head == 0);
    const Place place = is_paged ? place_by_slot(caches[0], places[sequence].load(token), speaks)
                                 : place_by_length(is_ring, caches[0], sequence,
                                                   places.load(sequence), tokens - token, speaks);
    for (size_t i = 0; i < caches.size(); ++i) {
      row.for_each([&](const RowChunk& chunk) {
        chunk.only_if(place.is_written)
            .store(caches[i][place.page][head][place.slot], cast(held[i](chunk), spec.cache_dtype));
      });
    }
  });
}

}  // namespace

KernelDef append_kv_kernel(const AppendSpec& spec) {
  return define_kernel("append_kv", append_kv, spec);
}

}  // namespace lanewise::ops
