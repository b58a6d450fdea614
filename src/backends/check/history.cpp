#include "backends/check/history.h"

#include <utility>

#include "base/arithmetic.h"

namespace lanewise::check {
namespace {

int thread_of(const Stamp& access) { return access.thread_of(lowest(access.lanes)); }

/// The part of `earlier` that races with the access, or all of it if it lacks only a proxy fence.
Stamp racing_part(Stamp earlier, const Stamp& access, const Ordering& ordering) {
  if (const Lanes lanes = ordering.unordered(earlier, thread_of(access)); lanes != 0)
    earlier.lanes = lanes;
  return earlier;
}

bool is_same_moment(const Stamp& a, const Stamp& b) {
  return a.group == b.group && a.subgroup == b.subgroup && a.time == b.time && a.queue == b.queue;
}

bool differ_only_in_lanes(const Stamp& a, const Stamp& b) {
  return is_same_moment(a, b) && a.instruction == b.instruction && a.writes == b.writes;
}

/// Whether `access` is by a unit that sees `write` only after a proxy fence.
bool needs_proxy_fence(const Stamp& write, const Stamp& access) {
  return access.queue.is_of_unit() && access.writes == 0 && write.lanes != 0 &&
         !write.queue.is_of_unit();
}

}  // namespace

History::History(const Program& program, int64_t elements, DType dtype)
    : program_(program),
      piece_shift_(ceil_log2(piece_bytes / size_of(dtype))),
      elements_(ceil_div(elements, page_size)),
      pieces_(program.moves_pieces ? ceil_div(elements, page_size << piece_shift_) : 0) {}

void History::clear() {
  for (const Pages* pages : {&elements_, &pieces_}) {
    for (const std::unique_ptr<Page>& page : *pages) {
      if (page) page->fill({});
    }
  }
  entries_.resize(1);
  unused_ = 0;
}

History::Cell& History::cell_of(Pages& pages, int64_t position) {
  const auto at = static_cast<size_t>(position);
  std::unique_ptr<Page>& page = pages[at / page_size];
  if (!page) page = std::make_unique<Page>();
  return (*page)[at % page_size];
}

[[gnu::flatten]] Stamp History::note(int64_t element, const Stamp& access,
                                     const Ordering& ordering) {
  if (!pieces_.empty()) {
    Cell& piece = cell_of(pieces_, element >> piece_shift_);
    piece.has_parts = true;
    if (const Stamp* race = racing(piece, access, ordering))
      return racing_part(*race, access, ordering);
  }
  Cell& cell = cell_of(elements_, element);
  if (const Stamp* race = racing(cell, access, ordering))
    return racing_part(*race, access, ordering);
  add(cell, access, ordering);
  return {};
}

Stamp History::note(int64_t first, int count, const Stamp& access, const Ordering& ordering) {
  if (count != 1 << piece_shift_ || (first & (count - 1)) != 0) {
    Stamp race;
    for (int i = 0; i < count && race.lanes == 0; ++i) race = note(first + i, access, ordering);
    return race;
  }
  Cell& piece = cell_of(pieces_, first >> piece_shift_);
  if (const Stamp* race = racing(piece, access, ordering))
    return racing_part(*race, access, ordering);
  for (int i = 0; piece.has_parts && i < count; ++i) {
    Cell& part = cell_of(elements_, first + i);
    if (const Stamp* race = racing(part, access, ordering))
      return racing_part(*race, access, ordering);
    if (access.writes != 0) forget(part);
  }
  if (access.writes != 0) piece.has_parts = false;
  add(piece, access, ordering);
  return {};
}

std::optional<Stamp> History::last_write(int64_t element) {
  const Cell& cell = cell_of(elements_, element);
  for (List at = cell.atomics; at != 0; at = entries_[at].older) {
    if (entries_[at].stamp.writes != 0) return entries_[at].stamp;
  }
  const bool is_own = cell.write.lanes != 0 || pieces_.empty();
  const Stamp& write = is_own ? cell.write : cell_of(pieces_, element >> piece_shift_).write;
  return write.lanes != 0 ? std::optional(write) : std::nullopt;
}

const Stamp* History::racing(Cell& cell, const Stamp& access, const Ordering& ordering) const {
  const int thread = thread_of(access);
  const bool sees_write = needs_proxy_fence(cell.write, access)
                              ? ordering.is_published(cell.write, thread)
                              : ordering.unordered(cell.write, thread) == 0;
  if (!sees_write) return &cell.write;
  if (access.writes != 0) {
    if (const Stamp* read = racing_read(cell.reads, thread, ordering)) return read;
  }
  const bool is_atomic = ir::is_atomic(instruction_of(access).node->op);
  cell.has_narrow_atomic |= instruction_of(access).is_narrow;
  if (cell.atomics == 0 || (is_atomic && !cell.has_narrow_atomic)) return nullptr;
  return racing_atomic(cell.atomics, access, ordering);
}

void History::add(Cell& cell, const Stamp& access, const Ordering& ordering) {
  if (ir::is_atomic(instruction_of(access).node->op)) {
    add_atomic(cell.atomics, access, ordering);
  } else if (access.writes == 0) {
    add_read(cell.reads, access, ordering);
  } else {
    forget(cell);
    cell.write = access;
  }
}

void History::forget(Cell& cell) {
  cell.write = {};
  while (cell.reads != 0) pop(cell.reads);
  while (cell.atomics != 0) pop(cell.atomics);
}

const Stamp* History::racing_read(List reads, int thread, const Ordering& ordering) const {
  for (List at = reads; at != 0; at = entries_[at].older) {
    if (ordering.unordered(entries_[at].stamp, thread) != 0) return &entries_[at].stamp;
  }
  return nullptr;
}

const Stamp* History::racing_atomic(List atomics, const Stamp& access,
                                    const Ordering& ordering) const {
  const Instruction& own = instruction_of(access);
  // A thread that has seen the element's value is after the writes that made it, with no fence.
  bool has_seen_the_rest = false;
  for (List at = atomics; at != 0; at = entries_[at].older) {
    const Stamp& earlier = entries_[at].stamp;
    const Instruction& instruction = instruction_of(earlier);
    const bool share_a_scope =
        earlier.group == access.group || !(own.is_narrow || instruction.is_narrow);
    if (ir::is_atomic(own.node->op) && share_a_scope) continue;
    const Lanes lanes = ordering.unordered(earlier, thread_of(access));
    const bool conflicts = earlier.writes != 0 ? !has_seen_the_rest : access.writes != 0;
    if (lanes != 0 && conflicts) return &earlier;
    has_seen_the_rest |= instruction.is_used && lanes != earlier.lanes;
  }
  return nullptr;
}

void History::add_read(List& reads, const Stamp& access, const Ordering& ordering) {
  if (access.queue.kind() == Queue::Kind::products) {
    // A subgroup's products finish in order, so the latest stands for the others.
    for (List at = reads; at != 0; at = entries_[at].older) {
      if (entries_[at].stamp.queue != access.queue) continue;
      entries_[at].stamp = access;
      return;
    }
    return push(reads, access);
  }
  for (List at = reads; at != 0 && is_same_moment(entries_[at].stamp, access);
       at = entries_[at].older) {
    if (!differ_only_in_lanes(entries_[at].stamp, access)) continue;
    entries_[at].stamp.lanes |= access.lanes;
    return;
  }
  if (!program_.has_ordering && reads != 0 && entries_[reads].stamp.group != access.group) {
    // Any write races with one of two groups' reads.
    while (entries_[reads].older != 0) pop(entries_[reads].older);
  }
  // A write that is ordered after this read is also after the reads that precede it.
  while (reads != 0 && ordering.unordered(entries_[reads].stamp, thread_of(access)) == 0)
    pop(reads);
  push(reads, access);
}

void History::add_atomic(List& atomics, const Stamp& access, const Ordering& ordering) {
  const Instruction& own = instruction_of(access);
  const bool sees_earlier_writes = access.writes != 0 && own.is_used;
  const auto stands_for = [&](const Stamp& earlier) {
    if (earlier.writes > access.writes || instruction_of(earlier).is_narrow != own.is_narrow)
      return false;
    return (sees_earlier_writes && earlier.writes != 0) ||
           ordering.unordered(earlier, thread_of(access)) == 0;
  };
  if (!sees_earlier_writes && atomics != 0 &&
      differ_only_in_lanes(entries_[atomics].stamp, access)) {
    entries_[atomics].stamp.lanes |= access.lanes;
    return;
  }
  while (atomics != 0 && stands_for(entries_[atomics].stamp)) pop(atomics);
  push(atomics, access);
}

void History::push(List& list, const Stamp& stamp) {
  List at = unused_;
  if (at != 0) {
    unused_ = entries_[at].older;
  } else {
    at = static_cast<List>(entries_.size());
    entries_.emplace_back();
  }
  entries_[at] = {stamp, list};
  list = at;
}

void History::pop(List& list) {
  const List at = list;
  list = std::exchange(entries_[at].older, unused_);
  unused_ = at;
}

}  // namespace lanewise::check
