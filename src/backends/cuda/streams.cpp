#include "backends/cuda/streams.h"

#include <tuple>

#include "backends/cuda/stream_writer.h"

namespace lanewise::cuda {

CudaStreams::CudaStreams(const Context& context)
    : context_(context),
      own_(context.create_stream()),
      fence_(context.create_event(false)),
      current_(own()) {}

bool CudaStreams::is_capturing(void* stream) const {
  const Context::Scope scope(context_);
  int status = 0;
  context_.driver.check(context_.driver.is_capturing(stream, &status), "asking about a stream");
  return status != 0;
}

void CudaStreams::make_wait(Handle waiting, Handle awaited) const {
  const Driver& driver = context_.driver;
  driver.check(driver.record_event(fence_.get(), awaited), "ordering two streams");
  driver.check(driver.wait_for_event(waiting, fence_.get(), 0), "ordering two streams");
}

void CudaStreams::divert(void* stream, bool follows_queue, const std::function<void()>& enqueue) {
  const Context::Scope scope(context_);
  if (follows_queue) make_wait(stream, own());
  const auto come_back = [&] {
    current_ = own();
    make_wait(own(), stream);
  };
  current_ = stream;
  try {
    enqueue();
  } catch (...) {
    come_back();
    throw;
  }
  come_back();
}

void CudaStreams::capture(void* stream, const runtime::Work& work, std::shared_ptr<void> token) {
  using Token = std::shared_ptr<void>;
  constexpr const char* doing = "adding work to a graph that is being captured";
  const Context::Scope scope(context_);
  const Driver& driver = context_.driver;
  // First, since it says why if the capture has already failed.
  write_to_stream(driver, stream, work);

  int status = 0;
  Handle graph = nullptr;
  driver.check(driver.capture_info(stream, &status, nullptr, &graph, nullptr, nullptr), doing);
  auto held = std::make_unique<Token>(std::move(token));
  const auto drop = [](void* kept) { std::default_delete<Token>()(static_cast<Token*>(kept)); };
  Handle object = nullptr;
  driver.check(driver.create_user_object(&object, held.get(), drop, 1, user_object_without_sync),
               doing);
  std::ignore = held.release();
  const Result result = driver.retain_user_object(graph, object, 1, 0);
  driver.release_user_object(object, 1);
  driver.check(result, doing);
}

void CudaStreams::synchronize_all() const {
  const Context::Scope scope(context_);
  context_.driver.check(context_.driver.synchronize_context(), "running submitted work");
}

}  // namespace lanewise::cuda
