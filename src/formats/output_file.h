#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace lanewise {

/// A file that is replaced whole or not at all. Bytes go to a temporary file beside it, which takes
/// its place, and its permissions, on `commit`. A symbolic link is followed. What cannot be
/// replaced, such as a pipe or /dev/stdout, is written directly. Every call throws `io`.
class OutputFile {
 public:
  /// Leaves nothing behind, and throws if `path` could not be written: a call to make before long
  /// work.
  static void check_writable(const std::filesystem::path& path);

  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Discards what has not been committed.
  ~OutputFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }

  /// Ends the writing. A full disk shows here at the latest, so to replace several files together,
  /// close them all before committing any.
  void close();
  /// Closes the file, if it is still open, and puts it in place.
  void commit();

 private:
  void open_temporary();
  void name_temporary();
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;       // As the user named it.
  std::filesystem::path target_;     // With links followed. Empty if written directly.
  std::filesystem::path temporary_;  // Empty while no file has this name.
  int descriptor_ = -1;
};

/// Replaces the file at `path` by way of an `OutputFile`.
void write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace lanewise
