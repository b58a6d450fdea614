// Loads, stores and atomics, with each way of keeping an index in bounds.

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

struct Address {
  View row;
  Val index;
  std::optional<Operand> mask;
  bool aligned;
  bool branches;  ///< Whether the mask is to be the condition of a branch instead.
};

template <class Accepts>
Array any_array(Generator& g, const Accepts& accepts) {
  std::vector<Array> accepted;
  for (const Array& array : g.arrays) {
    if (accepts(array)) accepted.push_back(array);
  }
  return g.dice.one_in(3) ? accepted.back() : g.dice.pick(accepted);
}

View any_row(Generator& g, const View& view, const Want& want) {
  if (view.rank() == 1) return view;
  const Want row = want.as(i32).agreed(any_agreement(g, want.agreement)).shallow();
  if (g.dice.one_in(2)) return view.row(number_below(g, row, view.row_count()));
  return any_row(g, view[number_below(g, row, view.extent(0))], want);
}

/// A position that is a multiple of `piece`, and in or near the array for some threads.
Val any_position(Generator& g, const Array& array, const Want& want, int piece) {
  const Want index = want.scalar(array.count.dtype());
  if (array.role == Role::owned || g.dice.one_in(5)) {
    const Want agreed = index.agreed(any_agreement(g, want.agreement));
    return (number_below(g, agreed, array.count / piece + 2) - 1) * piece;
  }
  const int step = g.dice.pick({want.width, want.width, want.width, piece, -piece, 2 * piece});
  const int start = step < 0 ? 37 : g.dice.pick({0, 0, -3, 2});
  return index_like(g, index, step) + start * piece;
}

/// An address for an access of `want.width` elements.
Address any_address(Generator& g, const Array& array, const Want& want) {
  const int size = size_of(array.view.dtype());
  const int widest_piece = std::min(want.width & -want.width, 16 / size);
  const bool can_align = array.role == Role::input || array.chunk % widest_piece == 0;
  const bool aligned = can_align && !g.dice.one_in(3);
  const int piece = aligned ? widest_piece : 1;
  const View row = any_row(g, array.view, want);
  const Val position = any_position(g, array, want, piece);
  const Val last = array.count - want.width;

  if (want.width <= array.chunk && g.dice.one_in(array.role == Role::owned ? 2 : 4)) {
    Address address{
        row, array.first + clamp(position, 0, last / piece * piece), {}, aligned, false};
    if (g.dice.one_in(3)) address.mask.emplace(expression(g, want.as(boolean)));
    return address;
  }
  const bool is_by_element = want.width > 1 && (want.width > array.chunk || g.dice.one_in(2));
  const Val each = is_by_element ? position + iota(position.dtype(), want.width) : position;
  const Val is_inside = (each >= 0) & (is_by_element ? each < array.count : each <= last);
  const Val mask = g.dice.one_in(3) ? is_inside & condition(g, want) : is_inside;
  const Val index = array.first + position;
  if (is_by_element) return {row, index, mask, aligned, false};
  if (!g.dice.one_in(6)) return {row, index, mask, aligned, g.dice.one_in(3)};
  const Val wild = constant(g, index.dtype(), any_element(g.dice, index.dtype()));
  return {row, select(mask, index, wild), mask, aligned, false};
}

CacheHint any_hint(Generator& g) {
  using enum CacheHint;
  return g.dice.pick({normal, normal, normal, streaming, skip_local});
}

void add_to_tally(Generator& g) {
  const View& tally = *g.tally;
  const Val index = number_below(g, {.agreement = any_agreement(g), .depth = 0}, tally.size());
  const Want want{tally.dtype(), 1, any_agreement(g), 1};
  const Val value = is_float(want.dtype) ? number_below(g, want, 4) : expression(g, want);
  const AtomicOptions options = any_atomic_options(g, MemoryOrder::acquire_release);
  tally.atomic_combine(index, value, g.tally_combine, {options.order, Scope::device});
}

/// No other thread has these elements, so each atomic's result is defined.
Val update_owned(Generator& g, const Array& array) {
  const Want want{.dtype = array.view.dtype(), .depth = 0};
  const View row = any_row(g, array.view, want);
  const Val index = array.first + number_below(g, want.as(array.first.dtype()), array.count);
  const Val value = leaf(g, want);
  const AtomicOptions options = any_atomic_options(g, MemoryOrder::acquire_release);
  switch (g.dice.below(4)) {
    case 0: return row.atomic_exchange(index, value, options);
    case 1: return row.atomic_combine(index, value, any_combine(g.dice, want.dtype), options);
    case 2: {
      const Val now = row.atomic_load(index, any_atomic_options(g, MemoryOrder::acquire));
      const Val expected = now + cast(condition(g, want), want.dtype);
      return row.atomic_compare_exchange(index, expected, value, options);
    }
    default:
      row.atomic_store(index, value, any_atomic_options(g, MemoryOrder::release));
      return row.load(index);
  }
}

}  // namespace

AtomicOptions any_atomic_options(Generator& g, MemoryOrder ordered) {
  const bool is_ordered = g.dice.one_in(3) && g.plan.features.has_ordered_atomics;
  return {is_ordered ? ordered : MemoryOrder::relaxed,
          g.dice.pick({Scope::group, Scope::device, Scope::system})};
}

Val load_any(Generator& g, const Want& want) {
  const Array array = any_array(g, [&](const Array& a) { return a.agreement <= want.agreement; });
  const int width = want.width > array.chunk && !g.dice.one_in(4) ? array.chunk : want.width;
  const Want loaded = want.as(array.view.dtype()).wide(width).shallow();
  const Address at = any_address(g, array, loaded);
  LoadOptions options{.width = width, .cache = any_hint(g), .aligned = at.aligned};
  if (at.branches) {
    Var result = leaf(g, loaded);
    when(*at.mask, [&] { result = at.row.load(at.index, options); });
    return fitted(g, result, want);
  }
  if (at.mask) options.mask.emplace(*at.mask);
  if (at.mask && g.dice.one_in(2)) options.fallback.emplace(leaf(g, loaded));
  return fitted(g, at.row.load(at.index, options), want);
}

void store_owned(Generator& g) {
  const Array array = any_array(g, [](const Array& a) { return a.role == Role::owned; });
  const int width = g.dice.one_in(2) ? array.chunk : g.dice.pick(g.plan.widths);
  const Want want{array.view.dtype(), width, any_agreement(g), 1};
  const Val value = expression(g, want);
  const Address at = any_address(g, array, want.shallow());
  const CacheHint cache = any_hint(g);
  if (at.branches) {
    when(*at.mask, [&] { at.row.store(at.index, value, {.cache = cache, .aligned = at.aligned}); });
  } else {
    at.row.store(at.index, value, {at.mask, cache, at.aligned});
  }
}

void update_atomically(Generator& g) {
  const auto accepts = [](const Array& a) { return a.role == Role::owned && a.takes_atomics; };
  if (g.dice.one_in(6) && g.plan.features.has_ordered_atomics)
    fence(g.dice.pick({Scope::group, Scope::device, Scope::system}));
  if (std::ranges::none_of(g.arrays, accepts) || g.dice.one_in(3)) return add_to_tally(g);
  const Val old = update_owned(g, any_array(g, accepts));
  observe(g, old);
  g.values.push_back({old, Agreement::none});
}

}  // namespace lanewise::differential
