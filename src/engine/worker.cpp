#include "engine/worker.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "base/fork_delay.h"
#include "base/lasting.h"
#include "engine/scores.h"

namespace lanewise::engine {
namespace {

bool is_device_failure(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    return error.code() == ErrorCode::device_failed;
  } catch (...) {
    return false;
  }
}

}  // namespace

Worker::Worker(Plan plan) : plan_(std::move(plan)), loop_(plan_) {}

EngineStatistics Worker::statistics() {
  const std::lock_guard lock(mutex_);
  EngineStatistics now = statistics_;
  now.cache_tokens = plan_.pool.tokens;
  now.used_tokens = std::min(now.used_tokens, now.cache_tokens);  // It counts whole pages.
  return now;
}

bool Worker::has_failed() {
  const std::lock_guard lock(mutex_);
  return device_failure_ != nullptr;
}

Reply::Emit Worker::emitter(const std::shared_ptr<Job>& job, int64_t index) {
  return [this, job, index](ReplyEvent event) {
    const std::shared_ptr<Sequence> sequence = job->sequences[index].lock();
    outbox_.push_back(
        {job, std::move(event), sequence->cached_tokens.value_or(0), !sequence->scoring});
  };
}

std::shared_ptr<Job> Worker::submit(const Prompt& prompt, const GenerateOptions& options,
                                    PieceCallback on_piece) {
  const auto settings =
      std::make_shared<const Settings>(Settings::of(plan_.model, prompt, options, plan_.context));
  auto job = std::make_shared<Job>(std::ssize(prompt.tokens), options.n, std::move(on_piece));
  std::vector<std::shared_ptr<Sequence>> sequences;
  for (int64_t index = 0; index < options.n; ++index) {
    sequences.push_back(std::make_shared<Sequence>(
        prompt.tokens, settings,
        std::make_shared<Reply>(plan_.model, prompt, settings, index, emitter(job, index)), index));
    if (index > 0) sequences.back()->leader = sequences[0];
  }
  enqueue(job, sequences);
  return job;
}

std::shared_ptr<Job> Worker::score(std::vector<Token> tokens, int64_t top) {
  check_tokens(plan_.model.config(), tokens, plan_.context);
  if (top < 0 || top > most_top_logprobs)
    refuse("'top' is {}, but must be from 0 to {}", top, most_top_logprobs);
  const int64_t length = std::ssize(tokens);
  const Scores scores(plan_.model, tokens, length - 1, top);
  auto job = std::make_shared<Job>(length, 1, nullptr);
  const auto sequence = std::make_shared<Sequence>(
      std::move(tokens), std::make_shared<const Settings>(Settings{.most_length = length}),
      std::make_shared<ScoresListener>(scores, emitter(job, 0)));
  sequence->scoring = scores.scoring();
  enqueue(job, {sequence});
  return job;
}

void Worker::enqueue(const std::shared_ptr<Job>& job,
                     const std::vector<std::shared_ptr<Sequence>>& sequences) {
  job->sequences.assign(sequences.begin(), sequences.end());
  const std::lock_guard lock(mutex_);
  if (is_stopping_) fail(ErrorCode::unavailable, "the engine has been closed");
  if (device_failure_) std::rethrow_exception(device_failure_);
  arrivals_.insert(arrivals_.end(), sequences.begin(), sequences.end());
  unfinished_.insert(job);
  ++statistics_.requests;
  statistics_.waiting += std::ssize(sequences);
  has_messages_.notify_one();
}

void Worker::cancel(const std::shared_ptr<Job>& job) {
  if (!job->cancel()) return;
  const std::lock_guard lock(mutex_);
  unfinished_.erase(job);
  cancelled_.push_back(job);
  has_messages_.notify_one();
}

void Worker::stop() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  const auto jobs = std::exchange(unfinished_, {});
  has_messages_.notify_one();
  lock.unlock();
  for (const std::shared_ptr<Job>& job : jobs) job->cancel();
}

bool Worker::take_messages() {
  std::unique_lock lock(mutex_);
  has_messages_.wait(lock, [&] {
    return is_stopping_ || !arrivals_.empty() || !cancelled_.empty() || !loop_->is_idle();
  });
  if (is_stopping_) return false;
  const auto arrivals = std::exchange(arrivals_, {});
  const auto cancelled = std::exchange(cancelled_, {});
  lock.unlock();
  for (const std::shared_ptr<Sequence>& sequence : arrivals) loop_->scheduler().add(sequence);
  for (const std::shared_ptr<Job>& job : cancelled) end_sequences(*job);
  return true;
}

void Worker::end_sequences(const Job& job) {
  for (const std::weak_ptr<Sequence>& each : job.sequences) {
    if (const std::shared_ptr<Sequence> sequence = each.lock()) loop_->scheduler().end(*sequence);
  }
}

void Worker::deliver() {
  std::vector<Delivery> deliveries = std::exchange(outbox_, {});
  int64_t tokens = 0;
  std::exception_ptr failure;
  for (auto& [job, event, cached_tokens, is_generated] : deliveries) {
    const auto* piece = std::get_if<ReplyPiece>(&event);
    tokens += is_generated && piece != nullptr && piece->token ? 1 : 0;
    if (piece == nullptr && is_device_failure(std::get<1>(event))) failure = std::get<1>(event);
    event = job->pass_to_callback(std::move(event));
    if (std::holds_alternative<std::exception_ptr>(event)) end_sequences(*job);
  }
  // Whoever sees a request end must find that in the statistics too, so those come first.
  EngineStatistics now = loop_->scheduler().statistics();
  std::unique_lock lock(mutex_);
  now.waiting += std::ssize(arrivals_);
  now.requests = statistics_.requests;
  now.generated_tokens = statistics_.generated_tokens + tokens;
  statistics_ = now;
  if (failure) device_failure_ = failure;
  lock.unlock();
  for (auto& [job, event, cached_tokens, is_generated] : deliveries) {
    if (!job->add(std::move(event), cached_tokens)) continue;
    const std::lock_guard erasing(mutex_);
    unfinished_.erase(job);
  }
}

void Worker::run() {
  while (take_messages()) {
    {
      const ForkDelay delay;
      loop_->step();
    }
    deliver();
  }
  const ForkDelay delay;
  loop_.reset();
  try {
    plan_.model.device().trim_memory();  // Or no other library could have the pool's memory.
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a failed device has nothing to give
  }
  const std::lock_guard lock(mutex_);
  statistics_.running = statistics_.waiting = statistics_.used_tokens = 0;
}

WorkerThread::WorkerThread(Plan plan) : worker_(std::make_shared<Worker>(std::move(plan))) {
  const ForkDelay delay;  // The first one installs its handlers, which must precede any fork.
  thread_.emplace([this] {
    // The last reference to this object may be dropped on this very thread, by a callback.
    const std::shared_ptr<Worker> worker = worker_;
    id_ = std::this_thread::get_id();
    worker->run();
  });
}

WorkerThread::~WorkerThread() {
  if (is_forked()) {
    // The parent's thread may have been anywhere in the worker, which is therefore left alone.
    lasting(std::move(worker_));
    if (thread_) thread_->forget();
    return;
  }
  close();
  if (thread_) thread_->detach();
}

Worker& WorkerThread::worker() const {
  if (is_forked())
    fail(ErrorCode::unavailable, "an engine does not survive a fork; make a new one in the child");
  return *worker_;
}

void WorkerThread::close() {
  if (is_forked()) return;
  worker_->stop();
  if (id_ == std::this_thread::get_id()) return;  // A thread cannot wait for itself.
  const std::lock_guard lock(closing_);
  thread_.reset();
  id_ = std::thread::id();
}

Ticket::~Ticket() {
  if (!thread->is_forked() && !job->has_callback()) thread->worker().cancel(job);
}

}  // namespace lanewise::engine
