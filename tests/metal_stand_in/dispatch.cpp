#include "metal_stand_in/dispatch.h"

#include <algorithm>
#include <cfenv>
#include <random>

#include "metal_stand_in/threadgroup.h"

namespace lanewise::stand_in {
namespace {

constexpr UInteger max_threadgroup_bytes = 32 << 10;

/// Sets the processor to take denormals as zeros, or not, and restores it.
class DenormalMode {
 public:
  explicit DenormalMode(bool flushes) {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
    if (!flushes) return;
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
    __asm__ volatile("msr fpcr, %0" : : "r"(uint64_t{1} << 24));
#endif
  }
  DenormalMode(const DenormalMode&) = delete;
  DenormalMode& operator=(const DenormalMode&) = delete;
  ~DenormalMode() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

std::optional<std::string> objection_to(const Dispatch::Binding& binding, Kernel::Pointee pointee) {
  if (!binding.buffer) {
    if (binding.bytes.size() > 4096) return "has more than 4096 bytes from setBytes";
    if (binding.bytes.size() < pointee.bytes) return "has fewer bytes than its type";
    return std::nullopt;
  }
  if (binding.offset + pointee.bytes > binding.buffer->length) return "is beyond its buffer's end";
  if (binding.offset % pointee.alignment != 0) return "has an offset that is not aligned";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> Dispatch::objection() const {
  if (!pipeline) return "no pipeline is set";
  for (const auto& [slot, pointee] : pipeline->kernel.buffers) {
    const std::string name = "buffer slot " + std::to_string(slot);
    if (!bindings.contains(slot)) return name + " is not bound";
    if (const auto found = objection_to(bindings.at(slot), pointee)) return name + " " + *found;
  }
  if (!bindings.empty() && bindings.rbegin()->first >= buffer_slots) return "a slot is beyond 30";
  if (pipeline->kernel.has_threadgroup_memory && threadgroup_bytes == 0)
    return "the threadgroup memory has no length";
  if (threadgroup_bytes % 16 != 0) return "the threadgroup memory is not a multiple of 16 bytes";
  if (threadgroup_bytes > max_threadgroup_bytes) return "the threadgroup memory exceeds 32 KB";
  if (threads.height != 1 || threads.depth != 1) return "the stand-in has only flat threadgroups";
  if (threads.width == 0 || threads.width > pipeline->max_threads())
    return "the threadgroup has no threads, or more than the pipeline allows";
  if (groups.width == 0 || groups.height == 0 || groups.depth == 0) return "the grid is empty";
  if (groups.width * threads.width > UINT32_MAX) return "the grid's threads exceed 32 bits";
  return std::nullopt;
}

std::optional<std::string> Dispatch::run() const {
  constexpr uint64_t poison = 0x7fc17fc1'7fc17fc1;  // NaN as f32, f16 and bf16.
  constexpr size_t guard_words = 32;
  static std::minstd_rand dice;
  const size_t words = pipeline->kernel.has_threadgroup_memory ? threadgroup_bytes / 8 : 0;
  std::vector<uint64_t> memory(words + 2 * guard_words, poison);
  const auto inside = memory.begin() + guard_words;

  std::array<uint64_t, buffer_slots + 1> addresses{};
  addresses.back() = reinterpret_cast<uint64_t>(&*inside);
  for (const auto& [slot, binding] : bindings) {
    const void* start = binding.buffer ? binding.buffer->contents() : binding.bytes.data();
    addresses.at(slot) = reinterpret_cast<uint64_t>(start) + binding.offset;
  }
  const auto narrow = [](UInteger x, UInteger y, UInteger z) {
    return std::array{static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
  };

  const DenormalMode mode(!controls().quirks.keeps_denormals);
  const UInteger count = groups.width * groups.height * groups.depth;
  const bool last_first = dice() % 2 == 0;
  for (UInteger i = 0; i < count; ++i) {
    const UInteger at = last_first ? count - 1 - i : i;
    const Invocation group{addresses.data(),
                           narrow(at % groups.width, at / groups.width % groups.height,
                                  at / groups.width / groups.height),
                           narrow(groups.width, groups.height, groups.depth),
                           narrow(threads.width, 1, 1)};
    if (auto fault = run_threadgroup(pipeline->kernel, group, dice() % 2 == 0)) return fault;
    std::fill_n(inside, words, poison);
  }
  if (std::ranges::count(memory, poison) == std::ssize(memory)) return std::nullopt;
  return "a thread wrote outside the threadgroup memory";
}

}  // namespace lanewise::stand_in
