#include "runtime/layout.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::runtime {
namespace {

/// Searches for counts with sum(count[i] * size[i]) == goal and 0 <= count[i] <= limit[i]. This
/// bounded Diophantine problem is the one behind NumPy's `shares_memory`. If the search exceeds its
/// budget, it answers true.
class StepSearch {
 public:
  void add(int64_t size, int64_t limit) {
    if (size > 0) limits_[size] += limit;
    total_ += size * limit;
  }

  bool may_reach(int64_t goal) { return search(limits_.begin(), goal, total_); }

 private:
  using Limits = std::map<int64_t, int64_t, std::greater<>>;

  bool search(Limits::const_iterator step, int64_t goal, int64_t available) {
    if (step == limits_.end()) return goal == 0;
    const auto [size, limit] = *step;
    const int64_t smaller = available - size * limit;
    const int64_t fewest = std::max<int64_t>(0, ceil_div(goal - smaller, size));
    for (int64_t count = fewest; count <= std::min(limit, goal / size); ++count) {
      if (--budget_ < 0 || search(std::next(step), goal - count * size, smaller)) return true;
    }
    return false;
  }

  Limits limits_;
  int64_t total_ = 0;
  int budget_ = 100000;
};

}  // namespace

int64_t checked_bytes(std::string_view call, DType dtype, const Dims& shape) {
  constexpr int64_t limit = int64_t{1} << 60;
  Int128 bytes = size_of(dtype);
  for (const int64_t extent : shape) {
    if (extent < 0) refuse("{}: the shape {} has a negative extent", call, shape);
    bytes *= std::max<int64_t>(extent, 1);
    if (bytes > limit) refuse("{}: {} of shape {} is too large to address", call, dtype, shape);
  }
  return shape.product() * size_of(dtype);
}

Dims row_major_strides(const Dims& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

void check_strides(std::string_view call, const Dims& shape, const Dims& strides) {
  if (strides.size() != shape.size()) {
    refuse("{}: the shape {} and the strides {} differ in rank", call, shape, strides);
  }
  constexpr Int128 limit = Int128{1} << 59;
  Int128 span = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Int128 distance = Int128{strides[axis]} * std::max<int64_t>(shape[axis], 1);
    span += distance < 0 ? -distance : distance;
    if (span > limit) refuse("{}: the strides {} are too large to address", call, strides);
  }
}

int checked_axis(std::string_view call, int64_t axis, int rank) {
  if (rank == 0) refuse("{}: axis {} does not exist in a tensor of rank 0", call, axis);
  if (axis < -rank || axis >= rank) {
    refuse("{}: axis {} is out of range for rank {}; it must be from {} to {}", call, axis, rank,
           -rank, rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Reach reach_of(const Dims& shape, const Dims& strides) {
  Reach reach;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t distance = (shape[axis] - 1) * strides[axis];
    (distance < 0 ? reach.lowest : reach.highest) += distance;
  }
  return reach;
}

bool fits_32_bit_index(const Tensor& tensor) {
  constexpr int64_t limit = (int64_t{1} << 31) - (int64_t{1} << 24);
  const int64_t size = tensor.size();
  if (size == 0) return std::ranges::all_of(tensor.shape(), [](int64_t n) { return n <= limit; });
  return size <= limit && reach_of(tensor).span() <= limit;
}

int row_alignment(const Tensor& tensor) {
  auto bits = reinterpret_cast<uint64_t>(tensor.data()) | widest_alignment;
  for (int axis = 0; axis + 1 < tensor.rank(); ++axis) {
    if (tensor.shape()[axis] > 1) bits |= tensor.strides()[axis] * size_of(tensor.dtype());
  }
  return static_cast<int>(bits & -bits);
}

bool fits_boxes(const Tensor& tensor) {
  constexpr int max_rank = 5;
  constexpr int64_t max_extent = 1 << 30;  // TMA coordinates are i32, and may overshoot the end.
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t extent = tensor.extent(axis);
    if (extent == 0 || extent > max_extent || (extent > 1 && tensor.stride(axis) <= 0))
      return false;
  }
  return tensor.rank() >= 1 && tensor.rank() <= max_rank &&
         (tensor.strides().back() == 1 || tensor.shape().back() == 1) &&
         row_alignment(tensor) >= widest_alignment;
}

bool is_same_view(const Tensor& a, const Tensor& b) {
  if (a.data() != b.data() || a.shape() != b.shape()) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return size_of(a.dtype()) == size_of(b.dtype());
}

bool overlap(const Tensor& a, const Tensor& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const auto byte_range = [](const Tensor& tensor) {
    const auto first = reinterpret_cast<int64_t>(tensor.data());
    const int64_t size = size_of(tensor.dtype());
    const Reach reach = reach_of(tensor);
    return Reach{first + reach.lowest * size, first + (reach.highest + 1) * size - 1};
  };
  const Reach in_a = byte_range(a);
  const Reach in_b = byte_range(b);
  if (in_a.highest < in_b.lowest || in_b.highest < in_a.lowest) return false;

  // The ranges intersect, but the views may interleave, as x[:, :n] and x[:, n:] do. They share a
  // byte only if strides up from a's lowest byte and strides down from b's highest can add up to
  // the distance between the two.
  StepSearch search;
  for (const Tensor* tensor : {&a, &b}) {
    const int64_t size = size_of(tensor->dtype());
    search.add(1, size - 1);
    for (int axis = 0; axis < tensor->rank(); ++axis) {
      search.add(std::abs(tensor->strides()[axis]) * size, tensor->shape()[axis] - 1);
    }
  }
  return search.may_reach(in_b.highest - in_a.lowest);
}

bool overlaps_itself(const Tensor& tensor) {
  if (tensor.is_contiguous()) return false;
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t extent = tensor.shape()[axis];
    if (extent > 1) axes.emplace_back(std::abs(tensor.strides()[axis]), extent);
  }
  std::ranges::sort(axes);
  int64_t span = 1;
  for (const auto& [stride, extent] : axes) {
    if (stride < span) return true;
    span += stride * (extent - 1);
  }
  return false;
}

}  // namespace lanewise::runtime
