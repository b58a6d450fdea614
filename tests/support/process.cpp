#include "support/process.h"

#if defined(__APPLE__)
#include <cstdint>
#include <string>

#include <mach-o/dyld.h>
#endif

namespace lanewise {

std::filesystem::path this_program() {
#if defined(__APPLE__)
  uint32_t size = 0;
  _NSGetExecutablePath(nullptr, &size);
  std::string path(size, '\0');
  _NSGetExecutablePath(path.data(), &size);
  return std::filesystem::canonical(path.c_str());
#else
  return std::filesystem::read_symlink("/proc/self/exe");
#endif
}

}  // namespace lanewise
