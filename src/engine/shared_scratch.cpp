#include "engine/shared_scratch.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "runtime/memory_pool.h"

namespace lanewise::engine {

Allocators SharedScratch::allocators() {
  return {.scratch = [this](DType /*u8*/, const Dims& shape) { return take(shape[0]); }};
}

Tensor SharedScratch::take(int64_t bytes) {
  constexpr int64_t alignment = 512;
  if (is_lending_ && bytes > 0) {
    const int64_t start = std::exchange(used_, used_ + round_up(bytes, alignment));
    if (used_ <= capacity()) return block_.slice(0, start, start + bytes);
  }
  return Tensor::empty(device_, u8, {rounds_up_ ? ceil_power_of_two(bytes) : bytes})
      .slice(0, 0, bytes);
}

void SharedScratch::lend_to(const std::function<void()>& record) {
  used_ = 0;
  is_lending_ = true;
  try {
    record();
  } catch (...) {
    is_lending_ = false;
    throw;
  }
  is_lending_ = false;
  needed_ = std::max(needed_, used_);
}

void SharedScratch::grow() {
  // With room to spare, a batch that grows slowly does not record its graphs again at each size.
  constexpr int64_t least_spare = 1 << 20;
  const int64_t needed = std::exchange(needed_, 0);  // If this fails, the next step may need less.
  block_ = Tensor();
  // Nothing will ask for the old block's size again, so the allocator should not keep it.
  if (needed > runtime::MemoryPool::least_gpu_budget) device_.trim_memory();
  block_ = Tensor::empty(device_, u8, {needed + std::max(needed / 8, least_spare)});
}

}  // namespace lanewise::engine
