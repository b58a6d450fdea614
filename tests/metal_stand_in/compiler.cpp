#include "metal_stand_in/compiler.h"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <dlfcn.h>
#include <unistd.h>

namespace lanewise::stand_in {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void reject(const std::string& problem) {
  throw std::runtime_error("error: " + problem);
}

/// Reads a kernel's signature, and writes the functions by which the host calls it.
class Caller {
 public:
  Caller(const std::string& source, Kernel& kernel) : kernel_(kernel) {
    static const std::regex heading(
        R"(^\[\[kernel(?:, max_total_threads_per_threadgroup\((\d+)\))?\]\] void (\w+)\()");
    const size_t start = source.find("[[kernel");
    if (start == std::string::npos) reject("there is no kernel");
    const std::string signature = source.substr(start, source.find(") {", start) - start);
    std::smatch found;
    if (!std::regex_search(signature, found, heading)) reject("the kernel's heading is malformed");
    if (found[1].matched) kernel.max_threads = std::stoi(found[1]);
    if (kernel.max_threads > 1024) reject("a threadgroup has at most 1024 threads");
    kernel.name = found[2];
    std::istringstream list(found.suffix());
    for (std::string parameter; std::getline(list >> std::ws, parameter, ',');) {
      arguments_ += (arguments_.empty() ? "" : ", ") + argument_for(parameter);
    }
  }

  std::string text() const {
    return "\nextern \"C\" void stand_in_run(const device stand_in::Invocation* in) { " +
           kernel_.name + "(" + arguments_ + "); }\n" +
           "extern \"C\" ulong stand_in_pointee(int slot) { " + pointees_ + "return 0; }\n";
  }

 private:
  std::string argument_for(const std::string& parameter) {
    static const std::regex form(R"((.*?)([*&]?) \w+ \[\[(\w+)(?:\((\d+)\))?\]\])");
    static const std::regex buffer_space(R"(\b(device|constant)\b)");
    std::smatch found;
    if (!std::regex_match(parameter, found, form)) reject(parameter + " has no attribute");
    const std::string type = found[1];
    const std::string attribute = found[3];
    if (!found[4].matched) return "stand_in::" + attribute + "(in)";
    int slot = std::stoi(found[4]);
    if (attribute == "threadgroup" && slot == 0 && type.starts_with("threadgroup ")) {
      kernel_.has_threadgroup_memory = true;
      slot = buffer_slots;
    } else if (attribute != "buffer" || !std::regex_search(type, buffer_space)) {
      reject(parameter + " has the wrong address space for its attribute");
    } else if (slot >= buffer_slots || !kernel_.buffers.emplace(slot, Kernel::Pointee{}).second) {
      reject(parameter + " has a slot that is taken or beyond 30");
    }
    const std::string number = std::to_string(slot);
    pointees_ +=
        "if (slot == " + number + ") return sizeof(" + type + ") | alignof(" + type + ") << 32; ";
    return (found[2] == "&" ? "*(" : "(") + type + "*)in->buffers[" + number + "]";
  }

  Kernel& kernel_;
  std::string arguments_;
  std::string pointees_;
};

std::string flags_for(bool fast_math, const Quirks& quirks) {
  std::string flags =
      "-x clcpp -cl-std=clc++2021 -cl-no-stdinc -Xclang -cl-ext=-all,+cl_khr_fp16 -nostdinc "
      "-isystem '" LANEWISE_MSL_HEADERS
      "' -Werror -Wpre-c++17-compat -Wno-unknown-attributes -Wno-pass-failed "
      "-Wno-constant-conversion -Wno-division-by-zero -Wno-tautological-compare "
      "-O1 -fPIC -shared -nostdlib -Xclang -fsanitize=alignment,signed-integer-overflow,"
      "integer-divide-by-zero,float-cast-overflow -Xclang -fsanitize-trap=alignment,"
      "signed-integer-overflow,integer-divide-by-zero,float-cast-overflow";
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) flags += " -march=x86-64-v3";
#endif
  if (fast_math) flags += " -ffast-math";
  if (quirks.contracts) flags += " -ffp-contract=fast";
  if (quirks.other_matrix_layout) flags += " -DSTAND_IN_OTHER_MATRIX_LAYOUT";
  return flags;
}

/// The path of the compiled text, which is kept for later runs.
fs::path build(const std::string& text, const std::string& flags) {
  std::ostringstream all;
  all << std::ifstream(LANEWISE_MSL_HEADERS "/metal_stdlib").rdbuf() << flags << text;
  fs::path library =
      fs::path(LANEWISE_MSL_CACHE) / std::to_string(std::hash<std::string>()(all.str()));
  if (fs::exists(library)) return library;
  fs::create_directories(library.parent_path());
  std::ostringstream unique;
  unique << library.string() << '-' << getpid() << '-' << std::this_thread::get_id();
  const std::string input = unique.str() + ".metal";
  std::ofstream(input) << text;
  const std::string command = "LD_PRELOAD= '" LANEWISE_MSL_CLANG "' " + flags + " '" + input +
                              "' -lgcc -o '" + unique.str() + "' 2>&1";
  std::FILE* pipe = popen(command.c_str(), "re");
  if (pipe == nullptr) reject("clang cannot be started");
  std::string log;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) log += static_cast<char>(c);
  const int status = pclose(pipe);
  fs::remove(input);
  if (status != 0) throw std::runtime_error(log);
  fs::rename(unique.str(), library);
  return library;
}

}  // namespace

Kernel compile(const std::string& source, bool fast_math, const Quirks& quirks) {
  Kernel kernel;
  const Caller caller(source, kernel);
  const fs::path path = build(source + caller.text(), flags_for(fast_math, quirks));
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) reject(dlerror());
  kernel.library = {library, dlclose};
  kernel.run = reinterpret_cast<void (*)(const Invocation*)>(dlsym(library, "stand_in_run"));
  const auto describe = reinterpret_cast<uint64_t (*)(int)>(dlsym(library, "stand_in_pointee"));
  for (auto& [slot, pointee] : kernel.buffers) {
    pointee = {static_cast<uint32_t>(describe(slot)), static_cast<uint32_t>(describe(slot) >> 32)};
  }
  return kernel;
}

}  // namespace lanewise::stand_in
