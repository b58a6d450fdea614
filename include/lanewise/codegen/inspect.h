#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/base/dtype.h>
#include <lanewise/ir/kernel_def.h>
#include <lanewise/ir/target.h>

// What a kernel becomes on a target. None of this needs the device. Each call traces the kernel,
// and throws `invalid_kernel` if it breaks a rule or a limit of that target.

namespace [[gnu::visibility("default")]] lanewise {

/// The kernel's verified IR, before anything is lowered.
std::string kernel_ir(const KernelDef& kernel, const Target& target);

/// The names of the passes that lower a kernel for `target`, in order.
std::vector<std::string> pass_names(const Target& target);

/// The IR after the pass of that name.
std::string kernel_ir_after(const KernelDef& kernel, const Target& target, std::string_view pass);

/// CUDA C++, Metal Shading Language or LLVM IR, which needs no header of ours.
std::string kernel_source(const KernelDef& kernel, const Target& target);

/// Lines with the registers, spills and occupancy on a CUDA target, and a line that starts with
/// "WGMMAs: serialized" if ptxas keeps them from overlapping. Without NVRTC, it says that they are
/// unknown. Empty for other targets.
std::string kernel_resources(const KernelDef& kernel, const Target& target);

/// One parameter that the kernel's author declared.
struct ParameterInfo {
  std::string name;
  std::string kind;  ///< "in", "out", "inout" or "scalar".
  DType dtype = f32;
  int rank = 0;
  std::string layout;  ///< For a view: "contiguous", "rows" or "strided".
  int alignment = 0;   ///< For a view, in bytes.
  bool is_read = false;
  bool is_written = false;
};

/// One argument of the emitted function. They come in the order of its signature.
struct SlotInfo {
  std::string name;       ///< As the source spells it.
  std::string parameter;  ///< The parameter that it comes from.
  /// "pointer", "value", "extent", "stride" (in elements), or "multiplier" and "shift". The last
  /// two divide by an extent d in n-bit arithmetic: shift = ceil(log2(d)) and
  /// multiplier = floor(2^n * (2^shift - d) / d) + 1. Or "tensor_map".
  std::string role;
  int axis = 0;
  DType dtype = f32;  ///< For a pointer, of the elements.
  /// On Metal, the index of its buffer: each pointer has its own, and all the rest share the next.
  std::optional<int> buffer;
  int offset = 0;  ///< In bytes, in the packed argument block, or on Metal in that buffer.
  int size = 0;
  /// For a tensor map, its TMA tile on the last two axes. The swizzle is as wide as a row.
  int box_rows = 0;
  int box_row_bytes = 0;
};

/// A condition that every launch must meet.
struct RequirementInfo {
  std::string condition;
  std::string message;
};

/// All that a caller needs to launch the emitted source, and counts of what is in it.
struct KernelInfo {
  std::string entry;           ///< The function's name in the source.
  std::string launch;          ///< What `Kernel::describe_launch` said.
  std::optional<int> threads;  ///< Absent if the launch chooses.
  int max_threads = 0;
  int cluster_size = 1;
  int shared_bytes = 0;  ///< On CUDA, the launch passes this as dynamic shared memory.
  bool has_dynamic_shared = false;
  int private_bytes = 0;
  int saved_bytes = 0;  ///< On a CPU, what a group needs for values that live across its barriers.
  DType index_type = i32;
  std::vector<ParameterInfo> parameters;
  std::vector<SlotInfo> slots;
  int argument_bytes = 0;  ///< The size of the packed block, or on Metal of the last buffer.
  std::vector<RequirementInfo> requirements;
  std::map<std::string, int> op_counts;  ///< By the op's name, after lowering.
};

KernelInfo kernel_info(const KernelDef& kernel, const Target& target);

}  // namespace lanewise
