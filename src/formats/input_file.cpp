#include "formats/input_file.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fail.h"

namespace lanewise {
namespace {

/// Opening /dev/stdin by name fails for a socket.
std::FILE* open_to_read(const std::filesystem::path& path) {
  return path == "/dev/stdin" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb");
}

}  // namespace

InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), file_(open_to_read(path_)) {
  if (!file_) fail_with_errno();
}

size_t InputFile::read(std::span<std::byte> bytes) {
  if (bytes.empty()) return 0;
  const size_t count = std::fread(bytes.data(), 1, bytes.size(), file_.get());
  if (std::ferror(file_.get()) != 0) fail_with_errno();
  position_ += count;
  return count;
}

std::string InputFile::read(size_t count) {
  constexpr size_t piece = size_t{1} << 20;
  std::string bytes;
  while (bytes.size() < count && std::feof(file_.get()) == 0) {
    const size_t held = bytes.size();
    bytes.resize(held + std::min(piece, count - held));
    bytes.resize(held + read(std::as_writable_bytes(std::span(bytes)).subspan(held)));
  }
  return bytes;
}

std::optional<size_t> InputFile::read_if_ready(std::span<std::byte> bytes) {
  pollfd input{.fd = fileno(file_.get()), .events = POLLIN};
  if (poll(&input, 1, 0) <= 0) return std::nullopt;
  const ssize_t count = ::read(input.fd, bytes.data(), bytes.size());
  if (count < 0) fail_with_errno();
  position_ += count;
  return count;
}

std::optional<size_t> InputFile::remaining() const {
  struct stat status{};
  if (fstat(fileno(file_.get()), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto size = static_cast<size_t>(status.st_size);
  return size - std::min(size, position_);
}

void InputFile::fail_with_errno() const {
  const std::string reason = std::generic_category().message(errno);
  fail(ErrorCode::io, "cannot read {}: {}", path_.string(), reason);
}

}  // namespace lanewise
