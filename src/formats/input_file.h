#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace lanewise {

/// A file or a pipe that is read once, from its start. Every call throws `io`.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Fills `bytes` and returns their count, which is less only at the end of the file.
  size_t read(std::span<std::byte> bytes);
  /// At most `count` bytes. Memory grows with what arrives, so the count need not be trusted.
  std::string read(size_t count);
  /// Reads what has arrived, without waiting: nothing if a pipe is silent, and 0 at the end. It
  /// bypasses the buffer of the other two, so do not mix it with them.
  std::optional<size_t> read_if_ready(std::span<std::byte> bytes);

  /// The bytes that are still to come. A pipe does not know.
  std::optional<size_t> remaining() const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
  size_t position_ = 0;
};

}  // namespace lanewise
