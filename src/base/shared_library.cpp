#include "base/shared_library.h"

#include <filesystem>

#include <dlfcn.h>

#include "base/fail.h"

namespace lanewise {

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle, name);
}

std::string SharedLibrary::last_error() {
  const char* message = dlerror();
  return message != nullptr ? message : "no reason given";
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

SharedLibrary::Function SharedLibrary::operator[](const std::string& symbol) const {
  void* address = find(symbol.c_str());
  if (address == nullptr) {
    fail(ErrorCode::unavailable, "{} lacks {}, so it is too old or damaged", name_, symbol);
  }
  return {address};
}

std::optional<std::string> folder_of_this_code() {
  Dl_info file{};
  if (dladdr(reinterpret_cast<void*>(&folder_of_this_code), &file) == 0) return std::nullopt;
  // A program goes by the name that it was started under, which need not be a path.
  const std::filesystem::path name = file.dli_fname;
  std::error_code error;
  const std::filesystem::path path =
      std::filesystem::canonical(name.is_absolute() ? name : "/proc/self/exe", error);
  return error ? std::nullopt : std::optional(path.parent_path().string());
}

}  // namespace lanewise
