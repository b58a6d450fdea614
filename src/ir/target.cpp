#include <algorithm>
#include <charconv>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include <lanewise/ir/target.h>

#include "base/fail.h"
#include "base/join.h"

namespace lanewise {
namespace {

constexpr int kib = 1024;

Target nvidia(std::string_view name, int architecture) {
  // The data-centre chips end in 0; the others have the smaller shared memory.
  const bool data_centre = architecture >= 90 && architecture < 120;
  int shared_kib = data_centre ? 227 : 99;
  if (architecture == 80 || architecture == 87) shared_kib = 163;
  return {.name = std::string(name),
          .language = SourceLanguage::cuda,
          .simt = true,
          .processors = data_centre ? 132 : 108,
          .max_resident_threads = data_centre || architecture == 80 ? 2048 : 1536,
          .max_shared_bytes = shared_kib * kib,
          .has_forward_progress = true,
          .has_bf16_rounding = true,
          .matrix_atom = MatrixAtom::m16n8,
          .has_async_copy = true,
          .has_async_units = name == "sm_90a",
          .has_early_start = architecture >= 90};
}

Target metal() {
  return {.name = "metal",
          .language = SourceLanguage::metal,
          .simt = true,
          .processors = 16,
          .max_grid_threads = UINT32_MAX,
          .max_shared_bytes = 32 * kib,
          .max_views = 30,  // Of 31 buffer slots, one carries the scalars.
          .has_f64 = false,
          .keeps_denormals = false,
          .has_64_bit_atomics = false,
          .has_ordered_atomics = false,
          .matrix_atom = MatrixAtom::m8n8};
}

Target cpu(std::string_view name, int vector_bytes, ByteUnit byte_unit) {
  // Shared memory is ordinary memory here. The limit is above that of the largest GPU, so that
  // every kernel fits, and has room for the tiles that a core's second cache holds.
  return {.name = std::string(name),
          .vector_bytes = vector_bytes,
          .max_shared_bytes = 512 * kib,
          .byte_unit = byte_unit};
}

int host_vector_bytes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) return 64;
  if (__builtin_cpu_supports("avx2")) return 32;
#endif
  return 16;
}

ByteUnit host_byte_unit() {
#if defined(__x86_64__)
  if (host_vector_bytes() == 16) return ByteUnit::none;
  if (host_vector_bytes() == 64)
    return __builtin_cpu_supports("avx512vnni") ? ByteUnit::vnni : ByteUnit::avx;
  constexpr unsigned avx_vnni = 1 << 4;  // Older compilers have no name for it.
  std::array<unsigned, 4> words{};
  __get_cpuid_count(7, 1, &words[0], &words[1], &words[2], &words[3]);
  return (words[0] & avx_vnni) != 0 ? ByteUnit::vnni : ByteUnit::avx;
#elif defined(__aarch64__) && defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0 ? ByteUnit::neon_dot : ByteUnit::none;
#elif defined(__aarch64__)
  return ByteUnit::neon_dot;  // Every Mac with this processor has it.
#else
  return ByteUnit::none;
#endif
}

/// The number in "sm_86" or "sm_90a", or 0.
int nvidia_architecture(std::string_view name) {
  if (!name.starts_with("sm_")) return 0;
  name.remove_prefix(3);
  if (name.ends_with('a')) name.remove_suffix(1);
  int number = 0;
  const char* end = name.data() + name.size();
  return std::from_chars(name.data(), end, number).ptr == end ? number : 0;
}

}  // namespace

Target Target::named(std::string_view name) {
  if (name == "cpu") return cpu(name, host_vector_bytes(), host_byte_unit());
  if (name == "avx2") return cpu(name, 32, ByteUnit::avx);
  if (name == "avx512") return cpu(name, 64, ByteUnit::avx);
  if (name == "neon") return cpu(name, 16, ByteUnit::neon_dot);
  if (name == "metal") return metal();
  if (const int architecture = nvidia_architecture(name); architecture >= 80) {
    return nvidia(name, architecture);
  }
  refuse("'{}' is not a target; the targets are {}, and any other sm_ from 80 up", name,
         join(names(), ", "));
}

std::vector<std::string> Target::names() {
  return {"sm_80", "sm_86", "sm_90a", "sm_120", "metal", "cpu", "avx2", "avx512", "neon"};
}

}  // namespace lanewise
