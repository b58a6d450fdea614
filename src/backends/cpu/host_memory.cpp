#include "backends/cpu/host_memory.h"

#include <cstdlib>

#include <sys/mman.h>
#include <unistd.h>

#include "backends/cpu/host.h"
#include "base/arithmetic.h"
#include "base/resources.h"

namespace lanewise::cpu {
namespace {

constexpr int64_t huge_page = 2 << 20;

bool takes_huge_pages(size_t bytes) { return bytes >= 2 * huge_page; }

void* in_huge_pages(void* block, [[maybe_unused]] size_t bytes) {
#if defined(MADV_HUGEPAGE)
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

/// Maps anonymous memory. A large block is aligned to a huge page, by mapping extra and trimming
/// it.
void* map_pages(int64_t bytes) {
  const int64_t spare = takes_huge_pages(bytes) ? huge_page : 0;
  void* mapped =
      mmap(nullptr, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (spare == 0) return mapped;
  const auto address = reinterpret_cast<intptr_t>(mapped);
  const int64_t before = round_up(address, huge_page) - address;
  std::byte* block = static_cast<std::byte*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(block + bytes, spare - before);
  return in_huge_pages(block, bytes);
}

}  // namespace

void* allocate_aligned(size_t bytes) {
  const bool is_large = takes_huge_pages(bytes);
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? huge_page : cache_line, bytes) != 0) return nullptr;
  return is_large ? in_huge_pages(memory, bytes) : memory;
}

TensorHeap::TensorHeap(std::optional<int64_t> limit)
    : page_bytes_(sysconf(_SC_PAGESIZE)), left_(limit.value_or(INT64_MAX)) {}

void* TensorHeap::allocate(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  void* block = bytes <= left_ ? allocate_aligned(bytes) : nullptr;
  if (block == nullptr) return nullptr;
  sizes_.emplace(block, bytes);
  left_ -= bytes;
  return block;
}

void TensorHeap::free(void* block) noexcept {
  const std::lock_guard lock(mutex_);
  const int64_t bytes = sizes_.extract(block).mapped();
  const auto address = reinterpret_cast<intptr_t>(block);
  const int64_t first = round_up(address, page_bytes_);
  const int64_t last = (address + bytes) / page_bytes_ * page_bytes_;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_DONTNEED);
  std::free(block);
  left_ += bytes;
}

void* TensorHeap::map(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  void* start = bytes <= left_ ? map_pages(bytes) : nullptr;
  if (start != nullptr) left_ -= bytes;
  return start;
}

void TensorHeap::unmap(void* start, int64_t bytes) noexcept {
  munmap(start, bytes);
  const std::lock_guard lock(mutex_);
  left_ += bytes;
}

}  // namespace lanewise::cpu
