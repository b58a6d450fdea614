#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "base/shared_library.h"

namespace lanewise::cuda {

/// NVIDIA's run-time compiler, which needs no GPU. Any thread may call it.
class Nvrtc {
 public:
  /// The newest NVRTC, 12 or 13, whose major version is at most `newest`. Throws `unavailable`.
  static Nvrtc find(int newest = 13);

  /// What every compile is given, beside the architecture.
  static constexpr std::array options{"--std=c++17", "--disable-warnings"};

  /// As in "NVRTC 13.0".
  const std::string& version() const { return version_; }
  /// Whether it can compile for an architecture such as 90.
  bool supports(int architecture) const;

  /// A cubin for a target such as "sm_90a". Throws `compile_failed` with the compiler's log.
  std::string compile(const std::string& source, const std::string& name,
                      const std::string& target) const;

 private:
  explicit Nvrtc(SharedLibrary library);

  SharedLibrary library_;
  int major_ = 0;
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
