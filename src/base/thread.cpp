#include "base/thread.h"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <utility>

namespace lanewise {
namespace {

constexpr size_t least_stack_bytes = size_t{8} << 20;

void* run(void* body) noexcept {
  (*static_cast<std::function<void()>*>(body))();
  return nullptr;
}

}  // namespace

Thread::Thread(std::function<void()> body)
    : body_(std::make_unique<std::function<void()>>(std::move(body))) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  size_t stack_bytes = 0;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  pthread_attr_setstacksize(&attributes, std::max(stack_bytes, least_stack_bytes));
  const int error = pthread_create(&handle_, &attributes, run, body_.get());
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
}

Thread::~Thread() {
  if (body_) pthread_join(handle_, nullptr);
}

void Thread::detach() {
  pthread_detach(handle_);
  forget();
}

int fork_generation() {
  static std::atomic<int> generation = 0;
  [[maybe_unused]] static const int watch = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

}  // namespace lanewise
