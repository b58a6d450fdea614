#include "backends/cuda/nvrtc.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>
#include <vector>

#include "backends/cuda/nvrtc_search.h"
#include "base/environment.h"
#include "base/exit_delay.h"
#include "base/fail.h"

namespace lanewise::cuda {
namespace {

constexpr int oldest_major = 12;

/// Throws `unavailable`.
SharedLibrary open_nvrtc(const std::string& path) {
  // NVRTC loads its builtins library by bare name, which works only if that is already loaded or on
  // the loader's path.
  if (const std::filesystem::path folder = std::filesystem::path(path).parent_path();
      !folder.empty()) {
    for (const std::string& companion : matching_files(folder / "libnvrtc-builtins.so.*"))
      SharedLibrary::open(companion);
  }
  std::optional<SharedLibrary> library = SharedLibrary::open(path);
  if (!library) fail(ErrorCode::unavailable, "{}", SharedLibrary::last_error());
  return std::move(*library);
}

/// Those that the driver can run come first, from the newest down. The others are looked for only
/// to tell the user why they do not serve.
std::vector<int> majors_to_try(int driver_major) {
  std::vector<int> majors;
  for (int major = driver_major; major >= oldest_major; --major) majors.push_back(major);
  for (int major = driver_major + 1; major <= Nvrtc::newest_major; ++major) majors.push_back(major);
  return majors;
}

}  // namespace

Nvrtc::Nvrtc(const std::string& path, const Gpu& gpu) : library_(open_nvrtc(path)) {
  const ExitDelay delay;
  int major = 0;
  int minor = 0;
  get_version_(&major, &minor);
  version_ = fmt::format("NVRTC {}.{}", major, minor);
  const auto unless = [&](bool serves, const std::string& reason) {
    if (!serves) fail(ErrorCode::unavailable, "{} is {}, {}", path, version_, reason);
  };
  unless(major >= oldest_major, fmt::format("but {} is the oldest that serves", oldest_major));
  // A driver runs the cubins of every NVRTC of its own major version, even of a later minor one.
  unless(major <= gpu.driver_major,
         fmt::format("which is too new for a driver of CUDA {}", gpu.driver_major));
  if (!gpu.architecture) return;
  unless(supports(*gpu.architecture), fmt::format("which is too old for compute capability {}.{}",
                                                  *gpu.architecture / 10, *gpu.architecture % 10));
}

Nvrtc Nvrtc::find() { return find({}); }

Nvrtc Nvrtc::find(const Gpu& gpu) {
#if defined(__APPLE__)
  fail(ErrorCode::unavailable, "macOS has no CUDA, so kernels cannot be compiled for NVIDIA GPUs");
#endif
  std::string objections;
  const auto attempt = [&](const std::string& path) -> std::optional<Nvrtc> {
    try {
      return Nvrtc(path, gpu);
    } catch (const Error& error) {
      objections += fmt::format("; {}", error.what());
      return std::nullopt;
    }
  };
  if (const std::optional<std::string> path = environment("LANEWISE_NVRTC")) {
    if (std::optional<Nvrtc> named = attempt(*path)) return *named;
    fail(ErrorCode::unavailable, "LANEWISE_NVRTC: {}", objections.substr(2));
  }
  for (const int major : majors_to_try(gpu.driver_major)) {
    const std::string file = fmt::format("libnvrtc.so.{}", major);
    if (auto found = SharedLibrary::open(file) ? attempt(file) : std::nullopt) return *found;
    for (const std::string& path : installed_copies(file)) {
      if (std::optional<Nvrtc> found = attempt(path)) return *found;
    }
  }
  fail(ErrorCode::unavailable,
       "the cuda device compiles with NVRTC, and none that serves this GPU and its driver was "
       "found{}; install it with `pip install --upgrade {}` or the CUDA toolkit, or set "
       "LANEWISE_NVRTC to its path",
       objections,
       gpu.driver_major > oldest_major ? "nvidia-cuda-nvrtc" : "nvidia-cuda-nvrtc-cu12");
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
  return run(source, name, target, {}).cubin;
}

std::string Nvrtc::assembler_report(const std::string& source, const std::string& name,
                                    const std::string& target) const {
  std::vector<const char*> flags{"--ptxas-options=-v"};
  std::pair<int, int> version;
  get_version_(&version.first, &version.second);
  // From 12.9, NVRTC has a cache of its own, and the assembler does not run on a hit.
  if (version >= std::pair(12, 9)) flags.push_back("--no-cache");
  return run(source, name, target, std::move(flags)).log;
}

Nvrtc::Output Nvrtc::run(const std::string& source, const std::string& name,
                         const std::string& target, std::vector<const char*> flags) const {
  const ExitDelay delay;
  void* program = nullptr;
  const auto log = [&] {
    size_t size = 1;
    get_log_size_(program, &size);
    std::string text(size, '\0');
    get_log_(program, text.data());
    text.pop_back();  // The size includes the terminator.
    return text;
  };
  const auto check = [&](int result) {
    if (result == 0) return;
    fail(ErrorCode::compile_failed, "{} could not compile {} for {}: {}\n{}", version_, name,
         target, get_error_string_(result), log());
  };
  check(create_program_(&program, source.c_str(), (name + ".cu").c_str(), 0, nullptr, nullptr));
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, destroy_program_);

  const std::string architecture = "--gpu-architecture=" + target;
  flags.insert(flags.end(), options.begin(), options.end());
  flags.push_back(architecture.c_str());
  check(compile_program_(program, static_cast<int>(flags.size()), flags.data()));
  size_t size = 0;
  check(get_cubin_size_(program, &size));
  std::string cubin(size, '\0');
  check(get_cubin_(program, cubin.data()));
  return {std::move(cubin), log()};
}

}  // namespace lanewise::cuda
