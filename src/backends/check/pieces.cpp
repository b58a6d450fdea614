#include "backends/check/pieces.h"

#include <cstring>

#include "backends/check/races.h"
#include "backends/check/taints.h"
#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

constexpr std::array<uint8_t, piece_bytes> all_written{1, 1, 1, 1, 1, 1, 1, 1,
                                                       1, 1, 1, 1, 1, 1, 1, 1};

// With a constant size, these two compile to a few instructions.

void copy_bytes(void* to, const void* from, int bytes) {
  if (bytes == piece_bytes) {
    std::memcpy(to, from, piece_bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
}

bool are_equal(const void* a, const void* b, int bytes) {
  return bytes == piece_bytes ? std::memcmp(a, b, piece_bytes) == 0 : std::memcmp(a, b, bytes) == 0;
}

}  // namespace

PieceAccess::PieceAccess(const Step& step, Group& owner, int symbol)
    : step_(step),
      symbol_(symbol),
      array_(array_of(step.run, owner, symbol)),
      is_view_(step.signature().symbols[symbol].kind == ir::SymbolKind::view),
      element_shift_(ceil_log2(size_of(step.signature().symbols[symbol].dtype))) {}

std::string PieceAccess::subscript(int64_t offset) const {
  return fmt::format(" (element {})", offset >> element_shift_);
}

void PieceAccess::note(const Stamp& stamp, int64_t offset, int bytes) const {
  if (!array_.history) return;
  const int64_t first = (offset >> element_shift_) - array_.lowest;
  const int count = bytes >> element_shift_;
  Stamp earlier = array_.history->note(first, count, stamp, step_.group.ordering);
  if (is_view_ && stamp.queue.kind() == Queue::Kind::phases) {
    // No fence helps here.
    for (int i = 0; i < count && earlier.lanes == 0; ++i)
      earlier = array_.history->last_write(first + i).value_or(Stamp{});
  }
  if (earlier.lanes != 0) report_race(step_, symbol_, subscript(offset), earlier, stamp);
}

Piece PieceAccess::read(const Stamp& stamp, int64_t offset, int bytes) const {
  Piece piece;
  note(stamp, offset, bytes);
  copy_bytes(piece.bytes.data(), array_.data + offset, bytes);
  if (array_.written != nullptr && !are_equal(array_.written + offset, all_written.data(), bytes)) {
    find_unspecified(piece, lowest(stamp.lanes), offset, bytes);
  }
  return piece;
}

void PieceAccess::find_unspecified(Piece& piece, int lane, int64_t offset, int bytes) const {
  for (int byte = 0; byte < bytes; ++byte) {
    if (array_.written[offset + byte] != 0) continue;
    piece.unspecified |= only(byte);
    piece.bytes[byte] = 0;
  }
  const int64_t first = offset + lowest(piece.unspecified);
  const auto stored = array_.sources.find(first);
  piece.source = stored != array_.sources.end()
                     ? stored->second
                     : new_source(step_, lane, subscript(first), symbol_);
}

void PieceAccess::write(Stamp stamp, int64_t offset, const Piece& piece, int bytes) const {
  stamp.writes = 1;
  note(stamp, offset, bytes);
  step_.run.changes += are_equal(array_.data + offset, piece.bytes.data(), bytes) ? 0 : 1;
  copy_bytes(array_.data + offset, piece.bytes.data(), bytes);
  if (array_.written != nullptr) copy_bytes(array_.written + offset, all_written.data(), bytes);
  for (const int byte : EachLane{piece.unspecified & first_lanes(bytes)}) {
    if (is_view_) {
      const std::string& name = step_.signature().symbols[symbol_].name;
      return report_taint(step_, lowest(stamp.lanes), piece.taint_of(byte, 1),
                          "stores it to " + name + subscript(offset + byte));
    }
    array_.written[offset + byte] = 0;
    array_.sources[offset + byte] = piece.source;
  }
}

}  // namespace lanewise::check
