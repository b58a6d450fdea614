#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "backends/metal/objc.h"
#include "runtime/byte_range.h"

namespace lanewise::metal {

/// An address as Metal takes it.
struct Place {
  Owned buffer;
  UInteger offset = 0;
};

/// A device's buffers. They are all shared with the host, whose addresses stand for them elsewhere.
/// A command buffer keeps those that it uses, so any may be dropped here while it is in flight.
class Buffers {
 public:
  explicit Buffers(Owned device);

  int64_t capacity() const { return capacity_; }

  /// Null beyond the capacity: Metal would go on, and the machine would swap.
  void* allocate(size_t bytes);
  void free(void* memory);
  /// Lays a buffer over the pages of outside memory, for as long as the result is held.
  std::shared_ptr<void> adopt(void* memory, size_t bytes);

  /// The place of `address` in a buffer that has all of `range`.
  std::optional<Place> find(const void* address, const runtime::ByteRange& range) const;

 private:
  struct Block {
    uintptr_t end;
    uintptr_t contents;  // Before the block's start if that is within a page.
    Owned buffer;
  };
  using Blocks = std::multimap<uintptr_t, Block>;  // By start.

  static const Block* block_with(const Blocks& blocks, const runtime::ByteRange& range,
                                 bool may_overlap);

  Owned device_;
  int64_t capacity_;
  size_t max_buffer_bytes_;
  mutable std::mutex mutex_;
  int64_t allocated_ = 0;
  Blocks owned_;
  Blocks adopted_;
};

}  // namespace lanewise::metal
