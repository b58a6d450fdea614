#pragma once

#include <cstdint>
#include <vector>

#include "backends/check/program.h"

namespace lanewise::check {

/// Marks the bytes of an element whose value is unspecified, with a bit for each. The bits above
/// those eight are a position in `Group::sources`. Kernels may load padding and drop it, so such a
/// value is a fault only when it decides something or leaves the kernel.
using Taint = uint32_t;

constexpr Taint byte_marks = 0xff;
constexpr Taint all_bytes(DType dtype) { return byte_marks >> (8 - size_of(dtype)); }
/// The same source with other marks.
constexpr Taint remarked(Taint taint, Taint marks) {
  return taint == 0 || marks == 0 ? 0 : (taint & ~byte_marks) | marks;
}

/// One subgroup's values. Element `e` of a lane is at `e * stride() + lane`, zero-extended.
class Registers {
 public:
  /// `launch_values` holds the program's first rows, which all subgroups share.
  Registers(const Program& program, int stride, uint64_t* launch_values)
      : launch_values_(launch_values),
        launch_rows_(program.launch_rows),
        stride_(stride),
        values_(static_cast<size_t>(program.rows - program.launch_rows) * stride),
        rows_(program.rows) {}

  int stride() const { return stride_; }

  uint64_t* operator[](const Register& place) {
    if (place.row < launch_rows_) return launch_values_ + ptrdiff_t{place.row} * stride_;
    return values_.data() + ptrdiff_t{place.row - launch_rows_} * stride_;
  }

  // Most subgroups never meet an unspecified value, and keep no taints.

  bool has_taints() const { return !taints_.empty(); }
  void keep_taints() { taints_.resize(static_cast<size_t>(rows_) * stride_); }
  void drop_taints() { taints_.clear(); }
  Taint* taints(const Register& place) { return taints_.data() + ptrdiff_t{place.row} * stride_; }

 private:
  uint64_t* launch_values_;
  int launch_rows_;
  int stride_;
  std::vector<uint64_t> values_;
  int rows_;
  std::vector<Taint> taints_;
};

}  // namespace lanewise::check
