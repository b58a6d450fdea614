#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace lanewise::runtime {

/// An on-disk cache, with one file for each entry, shared between processes. Entries are
/// checksummed, and published by an atomic rename. I/O failures are ignored and only cost the work
/// that an entry would have saved.
class DiskCache {
 public:
  /// What the entries hold. Caches of different formats may share a folder.
  struct Format {
    std::string_view name;  ///< The files' extension.
    int version;            ///< An entry of another version counts as absent.
  };
  static constexpr Format kernels{"kernel", 1};

  /// With no folder, nothing is kept.
  DiskCache(std::optional<std::filesystem::path> folder, int64_t max_bytes, Format format = kernels)
      : folder_(std::move(folder)),
        format_(format),
        max_bytes_(max_bytes),
        unchecked_bytes_(max_bytes) {}

  /// LANEWISE_CACHE_DIR, or else "lanewise" in the user's cache folder, if there is one.
  static std::optional<std::filesystem::path> default_folder();
  /// From LANEWISE_CACHE_MB.
  static int64_t default_max_bytes();

  /// A key is a `digest`.
  std::optional<std::string> read(const std::string& key) const;
  void write(const std::string& key, const std::string& binary);

 private:
  std::string extension() const { return "." + std::string(format_.name); }
  std::string header(const std::string& key, std::string_view binary) const;
  /// Removes abandoned temporary files, and the least recently used entries if the cache is too
  /// large.
  void evict() const;

  std::optional<std::filesystem::path> folder_;
  Format format_;
  int64_t max_bytes_;
  std::mutex mutex_;
  int64_t unchecked_bytes_;  // Written since the folder's size was last taken.
};

}  // namespace lanewise::runtime
