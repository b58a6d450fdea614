#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

namespace lanewise::check {

/// The device's memory, with a flag for each byte that says whether it has been written.
class Heap {
 public:
  /// Null if memory is short.
  void* allocate(size_t bytes);
  void free(void* memory) noexcept;

  /// The flags from that address on. Null for outside memory, which counts as written.
  uint8_t* written(const void* address) const;

  void copy(void* to, const void* from, size_t bytes);
  void zero(void* to, size_t bytes);
  void discard(void* memory, size_t bytes);

 private:
  using Memory = std::unique_ptr<void, decltype(&std::free)>;
  struct Block {
    size_t bytes;
    Memory data;
    Memory flags;
  };

  void set_flags(void* memory, size_t bytes, bool is_written);

  mutable std::mutex mutex_;
  std::map<uintptr_t, Block> blocks_;
};

}  // namespace lanewise::check
