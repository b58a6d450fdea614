#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <string_view>

namespace lanewise::formats {

/// A whole file, mapped for reading. Copies share the mapping.
class MappedFile {
 public:
  /// Throws `io`.
  explicit MappedFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  std::string_view contents() const { return {data_.get(), size_}; }

  // Each of these takes a part of the contents.

  /// Brings it in on another thread, which the result's destructor waits for. Advice alone would
  /// not do, since Linux follows it for only a megabyte or so.
  [[nodiscard]] std::future<void> read_ahead(std::string_view part) const;
  /// Maps all its pages at once, which is quicker than a fault for each. Where the system can tell,
  /// this throws `io` for a page that would kill the process when it is touched.
  void bring_in(std::string_view part) const;
  /// Its pages no longer count as the process's memory.
  void let_go(std::string_view part) const;

 private:
  std::filesystem::path path_;
  std::shared_ptr<const char> data_;
  size_t size_ = 0;
};

}  // namespace lanewise::formats
