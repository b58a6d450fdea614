#include "fuzz/reader.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <stdexcept>

#include <lanewise/base/error.h>

namespace lanewise::fuzz {
namespace {

thread_local size_t largest_allocation = SIZE_MAX;

struct AllocationLimit {
  explicit AllocationLimit(size_t bytes) { largest_allocation = bytes; }
  ~AllocationLimit() { largest_allocation = SIZE_MAX; }
};

}  // namespace

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error("this does not hold: " + std::string(property));
}

bool is_accepted(size_t file_bytes, const std::function<void()>& read) {
  // Input comes in pieces of a mebibyte, and two bytes of text may stand for a number of eight.
  const AllocationLimit limit((2 << 20) + 16 * file_bytes);
  try {
    read();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_format && error.code() != ErrorCode::unsupported) throw;
    const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
    require(std::ranges::all_of(std::string_view(error.what()), is_printable),
            "a message is safe to show in a terminal");
    return false;
  }
}

}  // namespace lanewise::fuzz

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (bytes > lanewise::fuzz::largest_allocation) return nullptr;
  return std::malloc(std::max<size_t>(bytes, 1));
}

void* operator new(size_t bytes) {
  void* block = operator new(bytes, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

// If these are inlined, g++ takes the `free` for a mistake.
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }
