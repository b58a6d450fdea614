#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/shared_library.h"

namespace lanewise::cuda {

/// NVIDIA's run-time compiler, which needs no GPU. Any thread may call it.
class Nvrtc {
 public:
  static constexpr int newest_major = 13;

  /// What the cubins are to run on.
  struct Gpu {
    int driver_major = newest_major;  ///< Of the CUDA version that the driver reports.
    std::optional<int> architecture;  ///< As 90 stands for compute capability 9.0.
  };

  /// The first installed NVRTC that can compile for the GPU and whose cubins its driver can run,
  /// of the newest major version that has one. Throws `unavailable`, and says what is wrong with
  /// each one that it has found.
  static Nvrtc find(const Gpu& gpu);
  /// Any, for code that is compiled but not run.
  static Nvrtc find();

  /// What every compile is given, beside the architecture.
  static constexpr std::array options{"--std=c++17", "--disable-warnings"};

  /// As in "NVRTC 13.0".
  const std::string& version() const { return version_; }
  /// Whether it can compile for an architecture such as 90.
  bool supports(int architecture) const;

  /// A cubin for a target such as "sm_90a". Throws `compile_failed` with the compiler's log.
  std::string compile(const std::string& source, const std::string& name,
                      const std::string& target) const;

  /// What `ptxas -v` prints for the source: each function's registers, stack and spills.
  std::string assembler_report(const std::string& source, const std::string& name,
                               const std::string& target) const;

 private:
  struct Output {
    std::string cubin;
    std::string log;
  };
  Output run(const std::string& source, const std::string& name, const std::string& target,
             std::vector<const char*> flags) const;

  /// Throws `unavailable` unless the file is an NVRTC that serves the GPU.
  Nvrtc(const std::string& path, const Gpu& gpu);

  SharedLibrary library_;
  std::string version_;

  int (*get_version_)(int*, int*) = library_["nvrtcVersion"];
  int (*count_architectures_)(int*) = library_["nvrtcGetNumSupportedArchs"];
  int (*get_architectures_)(int*) = library_["nvrtcGetSupportedArchs"];
  const char* (*get_error_string_)(int) = library_["nvrtcGetErrorString"];
  int (*create_program_)(void**, const char*, const char*, int, const char* const*,
                         const char* const*) = library_["nvrtcCreateProgram"];
  int (*destroy_program_)(void**) = library_["nvrtcDestroyProgram"];
  int (*compile_program_)(void*, int, const char* const*) = library_["nvrtcCompileProgram"];
  int (*get_log_size_)(void*, size_t*) = library_["nvrtcGetProgramLogSize"];
  int (*get_log_)(void*, char*) = library_["nvrtcGetProgramLog"];
  int (*get_cubin_size_)(void*, size_t*) = library_["nvrtcGetCUBINSize"];
  int (*get_cubin_)(void*, char*) = library_["nvrtcGetCUBIN"];
};

}  // namespace lanewise::cuda
