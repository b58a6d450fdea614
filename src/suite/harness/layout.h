#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <lanewise/base/dims.h>

namespace lanewise::suite {

/// How a case lays a tensor out in its buffer.
enum class Layout : uint8_t {
  contiguous,
  unaligned,  ///< Contiguous, but one element past an aligned address.
  pitched,    ///< Rows with gaps between them, each of them aligned.
  sliced,     ///< The inside of a tensor that is larger along every axis.
  strided,    ///< Every third element of the last axis.
  flipped,    ///< Every axis runs backwards.
  permuted,   ///< Column-major.
  broadcast,  ///< The first axis has a stride of 0. For inputs only.
};

inline constexpr std::array output_views{Layout::unaligned, Layout::pitched, Layout::sliced,
                                         Layout::strided,   Layout::flipped, Layout::permuted};
inline constexpr std::array input_views{Layout::unaligned, Layout::pitched, Layout::sliced,
                                        Layout::strided,   Layout::flipped, Layout::permuted,
                                        Layout::broadcast};

std::string_view name_of(Layout layout);

/// A layout worked out for one shape. Everything counts elements.
struct Placement {
  Placement(const Dims& extents, Layout layout);

  /// Where the element with this row-major index lies.
  int64_t position(int64_t index) const;

  Dims shape;
  Dims strides;
  int64_t offset = 0;  ///< Of the first element.
  int64_t span = 0;    ///< The room that the elements and their gaps take.
  bool is_dense;       ///< Whether position(i) is offset + i.
};

}  // namespace lanewise::suite
