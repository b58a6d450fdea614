#include "base/shared_library.h"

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

}  // namespace lanewise
