#include "backends/check/copies.h"

#include "backends/check/accessor.h"
#include "backends/check/pieces.h"
#include "backends/check/report.h"
#include "backends/check/taints.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

constexpr size_t count_operand = 2;

/// The lanes that read anything.
Lanes check_counts(const Step& step, int width) {
  expect_specified(step, step.operand(count_operand), step.lanes, "makes a count of it");
  Lanes reading = 0;
  for (const int lane : EachLane{step.lanes}) {
    const int count = step.number(count_operand, lane);
    if (count < 0 || count > width) {
      Report(step.run, step.position, "out-of-bounds count")
          .add(step.actor(lane), fmt::format("starts a copy of {} elements", count))
          .note(fmt::format("the count must be from 0 to the width, which is {}", width))
          .raise();
    }
    if (count > 0) reading |= only(lane);
  }
  return reading;
}

}  // namespace

void start_copies(const Step& step) {
  const ir::Attributes& how = step.node().attributes;
  const int size = size_of(step.signature().symbols[how.symbol].dtype);
  const int width = how.alignment / size;
  const Accessor to(step, 0, step.lanes);
  const Accessor from(step, 1, check_counts(step, width));
  const PieceAccess array(step, step.group, how.symbol);
  const PieceAccess view(step, step.group, how.source);
  for (const int lane : EachLane{step.lanes}) {
    const int count = step.number(count_operand, lane);
    to.check_place(lane, 0, width - 1);
    if (count > 0) from.check_place(lane, 0, count - 1);
    const Queue queue(Queue::Kind::copies, step.group.rank, step.thread(lane));
    Backlog& backlog = step.group.backlogs[queue];
    const Stamp stamp = step.stamp(lane).in_batch(queue, backlog.closed);
    backlog.latest = stamp;
    const Piece piece =
        count > 0 ? view.read(stamp, from.index_of(lane, 0) * size, count * size) : Piece{};
    array.write(stamp, to.index_of(lane, 0) * size, piece, how.alignment);
  }
}

void commit_copies(const Step& step) {
  for (const int lane : EachLane{step.lanes})
    ++step.group.backlogs[{Queue::Kind::copies, step.group.rank, step.thread(lane)}].closed;
}

void finish_batches(const Step& step, Queue::Kind kind) {
  Ordering& ordering = step.group.ordering;
  for (const int lane : EachLane{step.lanes}) {
    const Queue queue(kind, step.group.rank, step.thread(lane));
    Backlog& backlog = step.group.backlogs[queue];
    if (backlog.finish_all_but(step.node().attributes.bits))
      ordering.acquire(step.thread(lane), ordering.finished(queue, backlog.finished));
  }
}

}  // namespace lanewise::check
