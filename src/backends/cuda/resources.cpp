// `kernel_resources`: what ptxas makes of a kernel.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include <lanewise/codegen/inspect.h>

#include "backends/cuda/nvrtc.h"
#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise {
namespace {

/// The number in ptxas's report that stands before `words`, as in "168 registers".
std::optional<int> number_before(const std::string& report, std::string_view words) {
  const size_t end = report.rfind(words);  // Warnings, which come first, may have them too.
  if (end == std::string::npos || end == 0) return std::nullopt;
  const size_t start = report.find_last_not_of("0123456789", end - 1) + 1;
  if (start == end) return std::nullopt;
  return std::stoi(report.substr(start, end - start));
}

/// How many groups one multiprocessor holds at once, by the rules of CUDA's occupancy calculator.
int64_t resident_groups(const Target& target, int threads, int registers, int shared_bytes) {
  constexpr int partitions = 4;  // Each has its own warps and registers.
  constexpr int partition_registers = 16384;
  constexpr int register_granule = 256;
  constexpr int shared_granule = 128;
  constexpr int reserved_shared_bytes = 1024;  // The system's part of each group.
  const int64_t warps = ceil_div(threads, subgroup_size);
  const int64_t warp_registers =
      round_up(std::max(registers, 1) * int64_t{subgroup_size}, register_granule);
  const bool has_few_slots = target.name == "sm_86" || target.name == "sm_87";
  const int64_t most_groups = has_few_slots ? 16 : target.max_resident_threads / 64;
  return std::min({most_groups, target.max_resident_threads / subgroup_size / warps,
                   partition_registers / warp_registers * partitions / warps,
                   (target.max_shared_bytes + reserved_shared_bytes) /
                       round_up(shared_bytes + reserved_shared_bytes, shared_granule)});
}

std::string describe_occupancy(const KernelInfo& info, const Target& target, int registers) {
  constexpr int usual_threads = 256;
  const int threads = info.threads.value_or(std::min(info.max_threads, usual_threads));
  const int64_t groups = resident_groups(target, threads, registers, info.shared_bytes);
  return fmt::format("occupancy: {}%, with {} group{} of {} threads on a multiprocessor{}\n",
                     100 * groups * round_up(threads, subgroup_size) / target.max_resident_threads,
                     groups, groups == 1 ? "" : "s", threads,
                     info.has_dynamic_shared ? ", before the launch adds shared memory" : "");
}

/// If ptxas cannot prove that WGMMAs may overlap, it waits for each one, which costs a fifth of the
/// speed of a GEMM or of attention.
std::string describe_serialization(const std::string& report) {
  constexpr std::string_view words = "instructions are serialized ";
  const size_t found = report.find(words);
  if (found == std::string::npos) return "";
  const size_t start = found + words.size();
  const size_t end = std::min(report.find(" '", start), report.find('\n', start));
  return fmt::format("WGMMAs: serialized {}\n", report.substr(start, end - start));
}

}  // namespace

std::string kernel_resources(const KernelDef& kernel, const Target& target) {
  const KernelInfo info = kernel_info(kernel, target);
  if (target.language != SourceLanguage::cuda) return "";
  std::string report;
  try {
    report = cuda::Nvrtc::find().assembler_report(kernel_source(kernel, target), info.entry,
                                                  target.name);
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    return fmt::format("registers: unknown, because {}\n", reason.substr(0, reason.find('\n')));
  }
  const std::optional<int> registers = number_before(report, " registers");
  const std::optional<int> stores = number_before(report, " bytes spill stores");
  const std::optional<int> loads = number_before(report, " bytes spill loads");
  if (!registers || !stores || !loads) return "registers: unknown, because ptxas did not say\n";
  return fmt::format("registers: {} a thread\nspills: {} bytes of stores, {} bytes of loads\n{}{}",
                     *registers, *stores, *loads, describe_occupancy(info, target, *registers),
                     describe_serialization(report));
}

}  // namespace lanewise
