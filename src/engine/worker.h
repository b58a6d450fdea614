#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_set>
#include <vector>

#include "base/thread.h"
#include "engine/job.h"
#include "engine/loop.h"
#include "engine/plan.h"

namespace lanewise::engine {

/// The work of an engine's thread: between steps, it takes in new and cancelled jobs, and hands the
/// pieces out. Any thread may call all but `run`.
class Worker {
 public:
  explicit Worker(Plan plan);

  const Plan& plan() const { return plan_; }
  EngineStatistics statistics();
  bool has_failed();
  /// Checks the request on the caller's thread, and queues it.
  std::shared_ptr<Job> submit(const Prompt& prompt, const GenerateOptions& options,
                              PieceCallback on_piece);
  std::shared_ptr<Job> score(std::vector<Token> tokens, int64_t top);
  void cancel(const std::shared_ptr<Job>& job);
  /// Cancels every job, and makes `run` return after its step.
  void stop();

  void run();

 private:
  struct Delivery {
    std::shared_ptr<Job> job;
    ReplyEvent event;
    int64_t cached_tokens = 0;
    bool is_generated = true;
  };

  Reply::Emit emitter(const std::shared_ptr<Job>& job, int64_t index);
  void enqueue(const std::shared_ptr<Job>& job,
               const std::vector<std::shared_ptr<Sequence>>& sequences);

  /// Waits until there is work, and gives false if it is to stop instead.
  bool take_messages();
  void end_sequences(const Job& job);
  void deliver();

  const Plan plan_;
  // The thread's own.
  std::optional<Loop> loop_;
  std::vector<Delivery> outbox_;

  std::mutex mutex_;  // It guards the rest.
  std::condition_variable has_messages_;
  std::vector<std::shared_ptr<Sequence>> arrivals_;
  std::vector<std::shared_ptr<Job>> cancelled_;
  std::unordered_set<std::shared_ptr<Job>> unfinished_;
  bool is_stopping_ = false;
  std::exception_ptr device_failure_;
  EngineStatistics statistics_;
};

/// Runs a `Worker` for as long as an `Engine` or a `Request` refers to it.
class [[gnu::visibility("hidden")]] WorkerThread {
 public:
  explicit WorkerThread(Plan plan);
  WorkerThread(const WorkerThread&) = delete;
  WorkerThread& operator=(const WorkerThread&) = delete;
  ~WorkerThread();

  bool is_forked() const { return fork_generation() != generation_; }
  /// Throws `unavailable` in the child of a fork, which lacks the thread.
  Worker& worker() const;
  void close();

 private:
  std::shared_ptr<Worker> worker_;
  int generation_ = fork_generation();
  std::mutex closing_;
  std::atomic<std::thread::id> id_;
  std::optional<Thread> thread_;
};

/// What the copies of a `Request` share.
struct [[gnu::visibility("hidden")]] Ticket {
  Ticket(std::shared_ptr<WorkerThread> its_thread, std::shared_ptr<Job> its_job)
      : thread(std::move(its_thread)), job(std::move(its_job)) {}
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket();

  std::shared_ptr<WorkerThread> thread;
  std::shared_ptr<Job> job;
};

}  // namespace lanewise::engine
