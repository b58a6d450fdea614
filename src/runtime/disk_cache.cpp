#include "runtime/disk_cache.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <random>
#include <vector>

#include <fmt/format.h>

#include "base/environment.h"
#include "base/hash.h"

namespace lanewise::runtime {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t max_entry_bytes = 256 << 20;
/// A temporary file this old is assumed to be from a writer that died. If that is wrong, only that
/// one entry is lost.
constexpr std::chrono::minutes abandoned_after{10};

/// Whether the name is that of a cache entry or of its temporary file. Eviction must skip all
/// others, because the folder may also hold the user's own files.
bool is_ours(std::string_view name, std::string_view extension) {
  const auto is_hex = [](std::string_view text, size_t length) {
    return text.size() == length && text.find_first_not_of("0123456789abcdef") == text.npos;
  };
  if (!is_hex(name.substr(0, digest_length), digest_length)) return false;
  name.remove_prefix(digest_length);
  if (!name.starts_with(extension)) return false;
  name.remove_prefix(extension.size());
  return name.empty() || (name[0] == '.' && is_hex(name.substr(1), 8));
}

}  // namespace

std::optional<fs::path> DiskCache::default_folder() {
  if (const auto chosen = environment("LANEWISE_CACHE_DIR")) return *chosen;
  const auto caches = environment("XDG_CACHE_HOME");
  if (caches && fs::path(*caches).is_absolute()) return fs::path(*caches) / "lanewise";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache" / "lanewise";
  return std::nullopt;
}

int64_t DiskCache::default_max_bytes() {
  return environment_number("LANEWISE_CACHE_MB", 0, 1 << 20).value_or(512) << 20;
}

/// The checksum includes the key, so an entry that is stored under the wrong file name is refused.
std::string DiskCache::header(const std::string& key, std::string_view binary) const {
  return fmt::format("lanewise {} {} {}\n", format_.name, format_.version,
                     digest(key + digest(binary)));
}

std::optional<std::string> DiskCache::read(const std::string& key) const {
  if (!folder_) return std::nullopt;
  const fs::path path = *folder_ / (key + extension());
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  const size_t header_size = header(key, "").size();
  if (error || size < header_size || size > max_entry_bytes) return std::nullopt;

  std::string contents(size, '\0');
  std::ifstream(path, std::ios::binary).read(contents.data(), static_cast<std::streamsize>(size));
  std::string binary = contents.substr(header_size);
  if (!contents.starts_with(header(key, binary))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return binary;
}

void DiskCache::write(const std::string& key, const std::string& binary) {
  if (!folder_ || max_bytes_ == 0) return;
  std::error_code error;
  fs::create_directories(*folder_, error);
  const fs::path path = *folder_ / (key + extension());
  const fs::path temporary = fmt::format("{}.{:08x}", path.string(), std::random_device()());
  std::ofstream file(temporary, std::ios::binary);
  const std::string contents = header(key, binary) + binary;
  file << contents;
  file.close();
  if (file) fs::rename(temporary, path, error);
  fs::remove(temporary, error);

  // Listing the folder is slow, so evict only on the process's first write, and then after each
  // `max_bytes_ / 8` bytes.
  const std::lock_guard lock(mutex_);
  unchecked_bytes_ += static_cast<int64_t>(contents.size());
  if (unchecked_bytes_ < max_bytes_ / 8) return;
  unchecked_bytes_ = 0;
  evict();
}

void DiskCache::evict() const {
  struct Entry {
    fs::file_time_type used;
    int64_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  int64_t total = 0;
  const fs::file_time_type now = fs::file_time_type::clock::now();
  std::error_code error;
  for (fs::directory_iterator file(*folder_, error), end; !error && file != end;
       file.increment(error)) {
    std::error_code vanished;
    const auto bytes = static_cast<int64_t>(file->file_size(vanished));
    if (vanished || !is_ours(file->path().filename().string(), extension())) continue;
    const fs::file_time_type used = file->last_write_time(vanished);
    if (vanished) continue;
    if (file->path().extension() != extension() && now - used > abandoned_after) {
      fs::remove(file->path(), vanished);
      continue;
    }
    entries.push_back({used, bytes, file->path()});
    total += bytes;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  // Leave room for the bytes that may be written before the next eviction.
  const int64_t goal = max_bytes_ - max_bytes_ / 8;
  for (const Entry& entry : entries) {
    if (total <= goal) break;
    fs::remove(entry.path, error);
    total -= entry.bytes;
  }
}

}  // namespace lanewise::runtime
