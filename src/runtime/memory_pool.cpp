#include "runtime/memory_pool.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace lanewise::runtime {
namespace {

/// Sixteen classes between powers of two, so that a large block wastes at most a sixteenth.
int64_t size_class(int64_t bytes) {
  constexpr int64_t smallest = 256;
  return round_up(std::max(bytes, smallest), std::max(ceil_power_of_two(bytes) / 32, smallest));
}

}  // namespace

void* MemoryPool::take(int64_t bytes) {
  const int64_t size = size_class(bytes);
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = idle_.find(size); found != idle_.end() && !found->second.empty()) {
      void* block = found->second.back();
      found->second.pop_back();
      stats_.pooled -= size;
      note_taken(size);
      return block;
    }
  }
  void* block = source_.allocate(size);
  if (block == nullptr) {
    if (source_.make_room) source_.make_room();
    trim();
    block = source_.allocate(size);
  }
  const std::lock_guard lock(mutex_);
  if (block != nullptr) note_taken(size);
  return block;
}

void MemoryPool::note_taken(int64_t size) {
  stats_.in_use += size;
  stats_.peak = std::max(stats_.peak, stats_.in_use);
}

void MemoryPool::give_back(void* block, int64_t bytes, bool may_be_reused) {
  const int64_t size = size_class(bytes);
  {
    const std::lock_guard lock(mutex_);
    stats_.in_use -= size;
    if (may_be_reused && stats_.pooled + size <= keep_) {
      stats_.pooled += size;
      idle_[size].push_back(block);
      return;
    }
  }
  source_.free(block);
}

void MemoryPool::trim() {
  const std::lock_guard one_at_a_time(trimming_);
  std::unordered_map<int64_t, std::vector<void*>> idle;
  {
    const std::lock_guard lock(mutex_);
    idle.swap(idle_);
    stats_.pooled = 0;
  }
  for (const auto& [size, blocks] : idle) {
    for (void* block : blocks) source_.free(block);
  }
}

MemoryStats MemoryPool::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

void MemoryPool::reset_peak() {
  const std::lock_guard lock(mutex_);
  stats_.peak = stats_.in_use;
}

}  // namespace lanewise::runtime
