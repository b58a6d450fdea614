#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <lanewise/engine/request.h>

#include "engine/reply.h"

namespace lanewise::engine {

/// What the engine's thread shares with the holders of a `Request`. Any thread may call it.
class Job {
 public:
  using Event = Request::Event;

  Job(int64_t prompt_tokens, int64_t completions, PieceCallback on_piece);

  int64_t prompt_tokens() const { return prompt_tokens_; }
  bool has_callback() const { return has_callback_; }

  // For the engine's thread.

  /// Calls the callback with a piece. Gives the event, or what the callback threw in its place.
  ReplyEvent pass_to_callback(ReplyEvent event);
  /// Ignored once the job has ended. Gives whether it has now.
  bool add(ReplyEvent event, int64_t cached_tokens);

  // These are as in `Request`.

  std::optional<ReplyPiece> next();
  std::vector<Completion> result();
  bool wait_for(Event event, std::chrono::duration<double> time);
  void notify(Event event, std::function<void()> wake);
  /// Gives whether any completion was still going on.
  bool cancel();
  StopReason stop_reason(int64_t index);
  int64_t cached_tokens();

  /// Set before the job is queued. Only the engine's thread follows these.
  std::vector<std::weak_ptr<Sequence>> sequences;

 private:
  bool has_ended() const { return error_ || unfinished_ == 0; }
  bool has_happened(Event event) const {
    return has_ended() || (event == Event::piece && taken_ < pieces_.size());
  }
  void append(ReplyPiece piece);
  /// Releases the lock, and wakes those whose event has happened.
  void announce(std::unique_lock<std::mutex> lock);
  std::condition_variable& signal_of(Event event) { return event == Event::piece ? piece_ : end_; }

  int64_t prompt_tokens_;
  bool has_callback_;
  std::mutex mutex_;
  // Apart, so that a thread that waits for the end is not woken by each token.
  std::condition_variable piece_;
  std::condition_variable end_;
  std::shared_ptr<const PieceCallback>
      on_piece_;  // Dropped at the end, since it may hold the request.
  std::vector<std::pair<Event, std::function<void()>>> wakers_;
  std::vector<ReplyPiece> pieces_;
  // What the callback has had, and `add` has not. A cancelled result includes these too.
  std::deque<ReplyPiece> called_back_;
  size_t taken_ = 0;
  std::vector<StopReason> reasons_;
  int64_t unfinished_;
  int64_t cached_tokens_ = 0;
  std::exception_ptr error_;
};

}  // namespace lanewise::engine
