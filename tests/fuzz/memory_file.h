#pragma once

#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/reader.h"

namespace lanewise::fuzz {

/// Bytes that have a path, and on Linux are on no disk.
class MemoryFile {
 public:
  static MemoryFile regular(std::string_view bytes) {
#if defined(__linux__)
    const int file = memfd_create("input", 0);
    fill(file, bytes);
    return MemoryFile(file);
#else
    // On macOS all who open /dev/fd/N would share one position in the file.
    std::string name = std::filesystem::temp_directory_path() / "lanewise-XXXXXX";
    const int file = mkstemp(name.data());
    fill(file, bytes);
    return MemoryFile(file, name);
#endif
  }

  static constexpr size_t max_pipe_bytes = 4096;

  /// It can be read once, and does not tell its size.
  static MemoryFile pipe(std::string_view bytes) {
    std::array<int, 2> ends{};
    require(::pipe(ends.data()) == 0, "a pipe can be made");
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    fill(ends[1], bytes);
    close(ends[1]);
    return MemoryFile(ends[0]);
  }

  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() {
    close(descriptor_);
    if (!name_.empty()) unlink(name_.c_str());
  }

  std::filesystem::path path() const {
    return name_.empty() ? "/dev/fd/" + std::to_string(descriptor_) : name_;
  }

 private:
  explicit MemoryFile(int descriptor, std::string name = "")
      : descriptor_(descriptor), name_(std::move(name)) {}

  static void fill(int descriptor, std::string_view bytes) {
    require(write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes), "the input fits");
  }

  int descriptor_;
  std::string name_;
};

}  // namespace lanewise::fuzz
