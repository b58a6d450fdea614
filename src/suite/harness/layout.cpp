#include "suite/harness/layout.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace lanewise::suite {
namespace {

/// The extent of the tensor from which an axis of the view is cut.
int64_t room_for(int64_t extent, bool is_last, Layout layout) {
  if (layout == Layout::sliced) return extent + (is_last ? 3 : 1);
  if (layout == Layout::pitched && is_last) return round_up(extent + 1, 64);
  return std::max<int64_t>(extent, 1);
}

}  // namespace

std::string_view name_of(Layout layout) {
  constexpr std::array names{"contiguous", "unaligned", "pitched",  "sliced",
                             "strided",    "flipped",   "permuted", "broadcast"};
  return names.at(static_cast<size_t>(layout));
}

Placement::Placement(const Dims& extents, Layout layout)
    : shape(extents),
      strides(extents),
      is_dense(layout == Layout::contiguous || layout == Layout::unaligned) {
  const int rank = shape.size();
  int64_t stride = layout == Layout::strided ? 3 : 1;
  for (int i = 0; i < rank; ++i) {
    const int axis = layout == Layout::permuted ? i : rank - 1 - i;
    strides[axis] = layout == Layout::flipped ? -stride : stride;
    stride *= room_for(shape[axis], axis == rank - 1, layout);
  }
  if (layout == Layout::broadcast && rank > 0) strides[0] = 0;
  if (layout == Layout::unaligned || layout == Layout::sliced) offset = 1;
  span = offset + (shape.product() == 0 ? 0 : stride);
  if (layout == Layout::flipped && span > 0) offset = span - 1;
}

int64_t Placement::position(int64_t index) const {
  int64_t found = offset;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    found += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return found;
}

}  // namespace lanewise::suite
