#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <lanewise/runtime/device.h>

namespace lanewise::runtime {

/// Keeps freed blocks for the next request of the same size class. A block may come back while
/// queued work still uses it, because whatever uses it next goes into the same queue.
class MemoryPool {
 public:
  struct Source {
    std::function<void*(size_t)> allocate;  ///< Null if memory is short.
    std::function<void(void*)> free;
    std::function<void()> make_room;  ///< Empties other pools of the same memory. Optional.
  };

  /// It keeps at most `keep` bytes that are not in use.
  MemoryPool(Source source, int64_t keep) : source_(std::move(source)), keep_(keep) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool() { trim(); }

  /// Null if memory is short even with the pool emptied.
  void* take(int64_t bytes);
  void give_back(void* block, int64_t bytes, bool may_be_reused = true);
  /// The memory is free when this returns, even if another thread had begun to free it.
  void trim();

  MemoryStats stats() const;
  void reset_peak();

 private:
  void note_taken(int64_t size);

  Source source_;
  int64_t keep_;
  std::mutex trimming_;
  mutable std::mutex mutex_;
  std::unordered_map<int64_t, std::vector<void*>> idle_;
  MemoryStats stats_;
};

}  // namespace lanewise::runtime
