#include "backends/cuda/nvrtc.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <sstream>
#include <vector>

#include <glob.h>

#include "base/environment.h"
#include "base/fail.h"

namespace lanewise::cuda {
namespace {

constexpr int oldest_major = 12;

std::vector<std::string> matching_files(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

/// Where a toolkit or a Python environment may be installed.
std::vector<std::string> prefixes() {
  std::vector<std::string> found;
  // In a Python environment, the command is in bin and the module in lib/python3.N/*/lanewise.
  if (const std::optional<std::string> folder = folder_of_this_code()) {
    found = {*folder + "/..", *folder + "/../../../.."};
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto value = environment(variable)) found.push_back(*value);
  }
  std::istringstream path(environment("PATH").value_or(""));
  for (std::string folder; std::getline(path, folder, ':');) {
    if (folder.starts_with('/')) found.push_back(folder + "/..");
  }
  if (const auto home = environment("HOME")) found.push_back(*home + "/.local");
  found.insert(found.end(), {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"});
  return found;
}

std::optional<SharedLibrary> open_at(const std::string& path) {
  // NVRTC loads its companion by bare name, which finds only one that is loaded or on the path.
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  for (const std::string& companion : matching_files(folder / "libnvrtc-builtins.so.*")) {
    SharedLibrary::open(companion);
  }
  return SharedLibrary::open(path);
}

std::optional<SharedLibrary> open_major(int major) {
  const std::string file = fmt::format("libnvrtc.so.{}", major);
  if (auto library = SharedLibrary::open(file)) return library;
  for (const std::string& prefix : prefixes()) {
    for (const char* folder : {"lib64", "lib", "lib/python3*/*-packages/nvidia/*/lib"}) {
      for (const std::string& path :
           matching_files(fmt::format("{}/{}/{}", prefix, folder, file))) {
        if (auto library = open_at(path)) return library;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

Nvrtc::Nvrtc(SharedLibrary library) : library_(std::move(library)) {
  int minor = 0;
  get_version_(&major_, &minor);
  version_ = fmt::format("NVRTC {}.{}", major_, minor);
}

Nvrtc Nvrtc::find(int newest) {
#if defined(__APPLE__)
  fail(ErrorCode::unavailable, "macOS has no CUDA, so kernels cannot be compiled for NVIDIA GPUs");
#endif
  if (const std::optional<std::string> path = environment("LANEWISE_NVRTC")) {
    const std::optional<SharedLibrary> library = open_at(*path);
    if (!library) fail(ErrorCode::unavailable, "LANEWISE_NVRTC: {}", SharedLibrary::last_error());
    Nvrtc chosen(*library);
    if (chosen.major_ >= oldest_major && chosen.major_ <= newest) return chosen;
    fail(ErrorCode::unavailable, "LANEWISE_NVRTC names {}, but the driver can use only {} to {}",
         chosen.version_, oldest_major, newest);
  }
  for (int major = newest; major >= oldest_major; --major) {
    if (std::optional<SharedLibrary> library = open_major(major)) return Nvrtc(std::move(*library));
  }
  fail(ErrorCode::unavailable,
       "the cuda device compiles with NVRTC, and none that the driver can use was found; install "
       "it with `pip install {}` or the CUDA toolkit, or set LANEWISE_NVRTC to its path",
       newest > oldest_major ? "nvidia-cuda-nvrtc" : "nvidia-cuda-nvrtc-cu12");
}

bool Nvrtc::supports(int architecture) const {
  int count = 0;
  count_architectures_(&count);
  std::vector<int> architectures(count);
  get_architectures_(architectures.data());
  return std::ranges::count(architectures, architecture) > 0;
}

std::string Nvrtc::compile(const std::string& source, const std::string& name,
                           const std::string& target) const {
  void* program = nullptr;
  const auto check = [&](int result) {
    if (result == 0) return;
    size_t size = 1;
    get_log_size_(program, &size);
    std::string log(size, '\0');
    get_log_(program, log.data());
    fail(ErrorCode::compile_failed, "{} could not compile {} for {}: {}\n{}", version_, name,
         target, get_error_string_(result), log.c_str());
  };
  check(create_program_(&program, source.c_str(), (name + ".cu").c_str(), 0, nullptr, nullptr));
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, destroy_program_);

  const std::string architecture = "--gpu-architecture=" + target;
  std::vector<const char*> flags(options.begin(), options.end());
  flags.push_back(architecture.c_str());
  check(compile_program_(program, static_cast<int>(flags.size()), flags.data()));
  size_t size = 0;
  check(get_cubin_size_(program, &size));
  std::string cubin(size, '\0');
  check(get_cubin_(program, cubin.data()));
  return cubin;
}

}  // namespace lanewise::cuda
