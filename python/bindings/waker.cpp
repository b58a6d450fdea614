#include "bindings/waker.h"

#include <cerrno>
#include <system_error>
#include <tuple>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "base/fail.h"

namespace lanewise::python {

Waker::Waker() {
  if (pipe(pipe_.data()) != 0)
    fail(ErrorCode::io, "cannot make a pipe: {}", std::generic_category().message(errno));
  for (const int end : pipe_) fcntl(end, F_SETFD, FD_CLOEXEC);
}

Waker::~Waker() {
  for (const int end : pipe_) close(end);
}

void Waker::wake(int64_t key) {
  const std::scoped_lock lock(mutex_);
  if (keys_.empty()) std::ignore = write(pipe_[1], "", 1);
  keys_.push_back(key);
}

std::vector<int64_t> Waker::take() {
  const std::scoped_lock lock(mutex_);
  char byte = 0;
  if (!keys_.empty()) std::ignore = read(pipe_[0], &byte, 1);
  return std::exchange(keys_, {});
}

}  // namespace lanewise::python
