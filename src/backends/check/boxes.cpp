#include "backends/check/boxes.h"

#include <algorithm>

#include "backends/check/accessor.h"
#include "backends/check/phases.h"
#include "backends/check/pieces.h"
#include "backends/check/report.h"
#include "backends/check/taints.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

/// The box that one lane names, and its panel.
class PlacedBox {
 public:
  /// Reports a corner or a panel that the hardware does not take.
  PlacedBox(const Step& step, int lane)
      : step_(step),
        lane_(lane),
        box_(step.signature().boxes[step.node().attributes.bits]),
        view_(step.run.views[box_.view]),
        size_(size_of(step.signature().symbols[box_.view].dtype)) {
    for (size_t i = step.instruction.places.size(); i < step.node().operands.size(); ++i) {
      expect_specified(step, step.operand(i), only(lane), "makes a box's corner of it");
      corner_.push_back(step.number(i, lane));
    }
    check_corner();
    place_panel();
  }

  int bytes() const { return box_.rows * box_.row_bytes; }

  /// Calls `visit(offset in the array, offset in the view, bytes that lie in the view)` for each
  /// piece. Those bytes are the piece's first.
  template <class Visit>
  void for_each_piece(const Visit& visit) const {
    const int last = corner_.size() - 1;
    const int64_t view_row_bytes = view_.shape[last] * size_;
    for (int row = 0; row < box_.rows; ++row) {
      const std::optional<int64_t> row_start = start_of(row);
      for (int across = 0; across < box_.row_bytes; across += piece_bytes) {
        const int64_t column = corner_[last] * size_ + across;
        const int64_t inside = row_start && column >= 0 ? view_row_bytes - column : 0;
        visit(ir::swizzled(panel_ + row * box_.row_bytes + across, box_.row_bytes),
              row_start.value_or(0) + column,
              static_cast<int>(std::clamp<int64_t>(inside, 0, piece_bytes)));
      }
    }
  }

 private:
  bool stores() const { return step_.node().op == ir::Op::store_box; }

  /// The offset of the view's row that holds this row of the box, if there is one.
  std::optional<int64_t> start_of(int row) const {
    int64_t index = 0;
    for (int axis = 0; axis + 1 < corner_.size(); ++axis) {
      const int64_t position = corner_[axis] + (axis + 2 == corner_.size() ? row : 0);
      if (position < 0 || position >= view_.shape[axis]) return std::nullopt;
      index += position * view_.strides[axis];
    }
    return index * size_;
  }

  void check_corner() const {
    const bool is_aligned = corner_[corner_.size() - 1] * size_ % piece_bytes == 0;
    if (is_aligned && (!stores() || std::ranges::min(corner_) >= 0)) return;
    const ir::Symbol& view = step_.signature().symbols[box_.view];
    Report(step_.run, step_.position,
           (is_aligned ? "out-of-bounds access to " : "misaligned access to ") + name_of(view))
        .add(step_.actor(lane_),
             fmt::format("{} {}{}", verb_of(step_.node().op, stores()), view.name, corner_))
        .note(is_aligned ? "a box that is stored cannot have a negative position"
                         : fmt::format("a box's last position must be a multiple of {} elements",
                                       piece_bytes / size_))
        .raise();
  }

  void place_panel() {
    const Accessor accessor(step_, 0, only(lane_));
    accessor.check_place(lane_, 0, bytes() / size_ - 1);
    panel_ = accessor.index_of(lane_, 0) * size_;
    const int eight_rows = 8 * box_.row_bytes;
    if (panel_ % eight_rows == 0) return;
    Report(step_.run, step_.position, "misaligned access to " + name_of(accessor.symbol()))
        .add(step_.actor(lane_), fmt::format("{} {}{}", verb_of(step_.node().op, !stores()),
                                             accessor.symbol().name, accessor.subscript(lane_, 0)))
        .note(fmt::format(
            "a box starts a multiple of 8 rows into its array, which is {} elements here",
            eight_rows / size_))
        .raise();
  }

  const Step& step_;
  int lane_;
  const ir::Box& box_;
  const Array& view_;
  int size_;
  Dims corner_;
  int64_t panel_ = 0;
};

}  // namespace

void load_boxes(const Step& step) {
  const ir::Attributes& how = step.node().attributes;
  const PieceAccess view(step, step.group, how.source);
  for (const int lane : EachLane{step.lanes}) {
    const PlacedBox box(step, lane);
    for (Group& owner : how.is_multicast ? step.group.cluster : std::span(&step.group, 1)) {
      const Stamp stamp = count_box(step, lane, owner, box.bytes());
      const PieceAccess array(step, owner, how.symbol);
      box.for_each_piece([&](int64_t to, int64_t from, int bytes) {
        array.write(stamp, to, bytes > 0 ? view.read(stamp, from, bytes) : Piece{});
      });
    }
  }
}

void store_boxes(const Step& step) {
  const ir::Attributes& how = step.node().attributes;
  const PieceAccess array(step, step.group, how.symbol);
  const PieceAccess view(step, step.group, how.source);
  for (const int lane : EachLane{step.lanes}) {
    const Queue queue(Queue::Kind::box_stores, step.group.rank, step.thread(lane));
    Backlog& backlog = step.group.backlogs[queue];
    const Stamp reading = step.stamp(lane).in_batch(queue, backlog.closed++);
    const Stamp writing = reading.in_batch(queue, UINT32_MAX);  // No wait covers it.
    backlog.latest = reading;
    PlacedBox(step, lane).for_each_piece([&](int64_t from, int64_t to, int bytes) {
      if (bytes > 0) view.write(writing, to, array.read(reading, from, bytes), bytes);
    });
  }
}

}  // namespace lanewise::check
