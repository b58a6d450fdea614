#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/reader.h"

namespace lanewise::fuzz {

/// Bytes that have a path, but are on no disk.
class MemoryFile {
 public:
  static MemoryFile regular(std::string_view bytes) {
    const int file = memfd_create("input", 0);
    fill(file, bytes);
    return MemoryFile(file);
  }

  static constexpr size_t max_pipe_bytes = 4096;

  /// It can be read once, and does not tell its size.
  static MemoryFile pipe(std::string_view bytes) {
    std::array<int, 2> ends{};
    require(pipe2(ends.data(), O_NONBLOCK) == 0, "a pipe can be made");
    fill(ends[1], bytes);
    close(ends[1]);
    return MemoryFile(ends[0]);
  }

  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  std::filesystem::path path() const { return "/dev/fd/" + std::to_string(descriptor_); }

 private:
  explicit MemoryFile(int descriptor) : descriptor_(descriptor) {}

  static void fill(int descriptor, std::string_view bytes) {
    require(write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes), "the input fits");
  }

  int descriptor_;
};

}  // namespace lanewise::fuzz
