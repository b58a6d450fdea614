#include "formats/output_file.h"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fail.h"

namespace lanewise {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_write_bytes = size_t{1} << 30;  // macOS refuses 2 GiB at once.
constexpr int max_links = 40;                        // Linux's limit.

/// Whether `path` stands for a descriptor that the process was given, as /dev/stdout does.
bool names_open_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path.parent_path(), "/dev/fd", ignored);
}

/// The file to put in place, which need not exist, or nothing if `path` can only be written to.
std::optional<fs::path> file_to_replace(fs::path path) {
  for (int links = 0; links < max_links && !names_open_descriptor(path); ++links) {
    std::error_code error;
    const fs::file_type type = fs::symlink_status(path, error).type();
    if (type == fs::file_type::regular || type == fs::file_type::not_found) return path;
    if (type != fs::file_type::symlink) break;
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

}  // namespace

void OutputFile::check_writable(const fs::path& path) {
  // Opening a named pipe and closing it again would end its reader.
  std::error_code ignored;
  if (!fs::is_fifo(path, ignored)) const OutputFile trial(path);
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) fail(ErrorCode::io, "cannot write a file whose name is empty");
  if (std::optional<fs::path> target = file_to_replace(path_)) {
    target_ = std::move(*target);
    open_temporary();
  } else {
    // Appending keeps what a shell's `>>` has kept.
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor_ < 0) fail_with_errno();
  }
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::open_temporary() {
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  // A rename would get past a file's write protection.
  if (exists && access(target_.c_str(), W_OK) != 0) fail_with_errno();

  std::random_device random;
  const fs::path name = target_.parent_path() / fmt::format(".lanewise-{:08x}.partial", random());
  descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  if (descriptor_ < 0 && errno == ENOENT) {
    fail(ErrorCode::io, "cannot write {}: there is no folder {}", path_.string(),
         target_.parent_path().string());
  }
  if (descriptor_ < 0) fail_with_errno();
  temporary_ = name;

  if (exists) {
    // Only root may give a file away, and some file systems have no owners or modes.
    [[maybe_unused]] const bool kept_owner = fchown(descriptor_, old.st_uid, old.st_gid) == 0 ||
                                             fchown(descriptor_, geteuid(), old.st_gid) == 0;
    fchmod(descriptor_, old.st_mode & 0777);
  }
}

void OutputFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        ::write(descriptor_, bytes.data(), std::min(bytes.size(), max_write_bytes));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_with_errno();
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

void OutputFile::close() {
  if (descriptor_ < 0) return;
  // Before an old file is given up, its successor must be able to survive a crash.
  const bool replaces = !temporary_.empty() && access(target_.c_str(), F_OK) == 0;
  if (replaces && fsync(descriptor_) != 0 && errno != EINVAL) fail_with_errno();
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_with_errno();
}

void OutputFile::commit() {
  close();
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
}

void OutputFile::fail_with_errno() const {
  const std::string reason = std::generic_category().message(errno);
  fail(ErrorCode::io, "cannot write {}: {}", path_.string(), reason);
}

void write_file(const fs::path& path, std::string_view contents) {
  OutputFile file(path);
  file.write(contents);
  file.commit();
}

}  // namespace lanewise
