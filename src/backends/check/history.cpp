#include "backends/check/history.h"

#include <utility>

#include "base/arithmetic.h"

namespace lanewise::check {
namespace {

int thread_of(const Stamp& access) { return access.thread_of(lowest(access.lanes)); }

/// The part of `earlier` that races with a conflicting access by `thread`.
Stamp unordered_part(Stamp earlier, int thread, const Ordering& ordering) {
  earlier.lanes = ordering.unordered(earlier, thread);
  return earlier;
}

bool is_same_moment(const Stamp& a, const Stamp& b) {
  return a.group == b.group && a.subgroup == b.subgroup && a.time == b.time;
}

bool differ_only_in_lanes(const Stamp& a, const Stamp& b) {
  return is_same_moment(a, b) && a.instruction == b.instruction && a.writes == b.writes;
}

}  // namespace

History::History(const Program& program, int64_t elements)
    : program_(program), pages_(ceil_div(elements, page_size)) {}

void History::clear() {
  for (const std::unique_ptr<Page>& page : pages_) {
    if (page) page->fill({});
  }
  entries_.resize(1);
  unused_ = 0;
}

History::Cell& History::cell_of(int64_t element) {
  const auto position = static_cast<size_t>(element);
  std::unique_ptr<Page>& page = pages_[position / page_size];
  if (!page) page = std::make_unique<Page>();
  return (*page)[position % page_size];
}

[[gnu::flatten]] Stamp History::note(int64_t element, const Stamp& access,
                                     const Ordering& ordering) {
  Cell& cell = cell_of(element);
  const int thread = thread_of(access);
  Stamp race = unordered_part(cell.write, thread, ordering);
  if (race.lanes == 0 && access.writes != 0) race = racing_read(cell.reads, thread, ordering);
  const bool is_atomic = ir::is_atomic(instruction_of(access).node->op);
  cell.has_narrow_atomic |= instruction_of(access).is_narrow;
  if (race.lanes == 0 && cell.atomics != 0 && (!is_atomic || cell.has_narrow_atomic)) {
    race = racing_atomic(cell.atomics, access, ordering);
  }
  if (race.lanes != 0) return race;

  if (is_atomic) {
    add_atomic(cell.atomics, access, ordering);
  } else if (access.writes == 0) {
    add_read(cell.reads, access, ordering);
  } else {
    cell.write = access;
    while (cell.reads != 0) pop(cell.reads);
    while (cell.atomics != 0) pop(cell.atomics);
  }
  return {};
}

std::optional<Stamp> History::last_write(int64_t element) {
  const Cell& cell = cell_of(element);
  for (List at = cell.atomics; at != 0; at = entries_[at].older) {
    if (entries_[at].stamp.writes != 0) return entries_[at].stamp;
  }
  return cell.write.lanes != 0 ? std::optional(cell.write) : std::nullopt;
}

Stamp History::racing_read(List reads, int thread, const Ordering& ordering) const {
  for (List at = reads; at != 0; at = entries_[at].older) {
    const Stamp race = unordered_part(entries_[at].stamp, thread, ordering);
    if (race.lanes != 0) return race;
  }
  return {};
}

Stamp History::racing_atomic(List atomics, const Stamp& access, const Ordering& ordering) const {
  const Instruction& own = instruction_of(access);
  // A thread that has seen the element's value is after the writes that made it, with no fence.
  bool has_seen_the_rest = false;
  for (List at = atomics; at != 0; at = entries_[at].older) {
    const Stamp& earlier = entries_[at].stamp;
    const Instruction& instruction = instruction_of(earlier);
    const bool share_a_scope =
        earlier.group == access.group || !(own.is_narrow || instruction.is_narrow);
    if (ir::is_atomic(own.node->op) && share_a_scope) continue;
    const Stamp race = unordered_part(earlier, thread_of(access), ordering);
    const bool conflicts = earlier.writes != 0 ? !has_seen_the_rest : access.writes != 0;
    if (race.lanes != 0 && conflicts) return race;
    has_seen_the_rest |= instruction.is_used && race.lanes != earlier.lanes;
  }
  return {};
}

void History::add_read(List& reads, const Stamp& access, const Ordering& ordering) {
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
