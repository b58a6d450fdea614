#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "backends/check/state.h"

namespace lanewise::check {

/// The most that a copy or a matrix takes from one place.
struct Piece {
  std::array<uint8_t, piece_bytes> bytes{};
  uint32_t unspecified = 0;  ///< A bit for each byte.
  Taint source = 0;          ///< Of those bytes, with no marks.

  /// As an element of a register has it.
  Taint taint_of(int first, int size) const {
    const Taint marks = (unspecified >> first) & first_lanes(size);
    return marks != 0 ? source | marks : 0;
  }
};

/// Moves the pieces of one array for a step, and reports races. The caller checks the bounds.
/// Offsets count bytes from index 0.
class PieceAccess {
 public:
  /// `owner` is the group of the cluster whose array it is, if it is a shared one.
  PieceAccess(const Step& step, Group& owner, int symbol);

  /// Enters the access in the history, and moves nothing.
  void note(const Stamp& stamp, int64_t offset, int bytes = piece_bytes) const;
  /// The rest of the piece is zero.
  Piece read(const Stamp& stamp, int64_t offset, int bytes = piece_bytes) const;
  void write(Stamp stamp, int64_t offset, const Piece& piece, int bytes = piece_bytes) const;

 private:
  void find_unspecified(Piece& piece, int lane, int64_t offset, int bytes) const;
  std::string subscript(int64_t offset) const;

  const Step& step_;
  int symbol_;
  Array& array_;
  bool is_view_;
  int element_shift_;
};

}  // namespace lanewise::check
