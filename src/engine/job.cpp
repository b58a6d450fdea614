#include "engine/job.h"

#include <algorithm>

#include "base/fail.h"

namespace lanewise::engine {

Job::Job(int64_t prompt_tokens, int64_t completions, PieceCallback on_piece)
    : prompt_tokens_(prompt_tokens),
      has_callback_(on_piece),
      on_piece_(on_piece ? std::make_shared<const PieceCallback>(std::move(on_piece)) : nullptr),
      reasons_(completions),
      unfinished_(completions) {}

ReplyEvent Job::pass_to_callback(ReplyEvent event) {
  const auto* piece = std::get_if<ReplyPiece>(&event);
  if (!has_callback_ || piece == nullptr) return event;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const PieceCallback> callback = on_piece_;
  if (callback) called_back_.push_back(*piece);
  lock.unlock();
  try {
    if (callback) (*callback)(*piece);
  } catch (...) {
    // Only a foreign unwind has no exception, as when Python ends a thread at its exit.
    if (!std::current_exception()) throw;
    lock.lock();
    on_piece_ = nullptr;  // The step may have more pieces for it.
    lock.unlock();
    return std::current_exception();
  }
  return event;
}

void Job::append(ReplyPiece piece) {
  reasons_[piece.index] = piece.stop_reason;
  if (piece.stop_reason != StopReason::none) --unfinished_;
  pieces_.push_back(std::move(piece));
}

bool Job::add(ReplyEvent event, int64_t cached_tokens) {
  std::unique_lock lock(mutex_);
  if (has_ended()) return true;
  if (pieces_.empty()) cached_tokens_ = cached_tokens;
  if (auto* piece = std::get_if<ReplyPiece>(&event)) {
    if (!called_back_.empty()) called_back_.pop_front();
    append(std::move(*piece));
  } else {
    error_ = std::get<std::exception_ptr>(event);
  }
  const bool is_end = has_ended();
  announce(std::move(lock));
  return is_end;
}

void Job::announce(std::unique_lock<std::mutex> lock) {
  const bool is_end = has_ended();
  const std::shared_ptr<const PieceCallback> dropped = is_end ? std::move(on_piece_) : nullptr;
  std::vector<std::function<void()>> due;
  std::erase_if(wakers_, [&](auto& waker) {
    if (has_happened(waker.first)) due.push_back(std::move(waker.second));
    return has_happened(waker.first);
  });
  lock.unlock();
  piece_.notify_all();
  if (is_end) end_.notify_all();
  for (const std::function<void()>& wake : due) wake();
}

bool Job::cancel() {
  std::unique_lock lock(mutex_);
  if (has_ended()) return false;
  for (ReplyPiece& piece : called_back_) append(std::move(piece));
  for (int64_t index = 0; index < std::ssize(reasons_); ++index) {
    if (reasons_[index] == StopReason::none)
      append({.index = index, .stop_reason = StopReason::cancelled});
  }
  announce(std::move(lock));
  return true;
}

std::optional<ReplyPiece> Job::next() {
  std::unique_lock lock(mutex_);
  piece_.wait(lock, [&] { return has_happened(Event::piece); });
  if (taken_ < pieces_.size()) return pieces_[taken_++];
  if (error_) std::rethrow_exception(error_);
  return std::nullopt;
}

std::vector<Completion> Job::result() {
  std::unique_lock lock(mutex_);
  end_.wait(lock, [&] { return has_ended(); });
  if (error_) std::rethrow_exception(error_);
  std::vector<Completion> completions(reasons_.size());
  for (const ReplyPiece& piece : pieces_) completions[piece.index].append(piece);
  return completions;
}

bool Job::wait_for(Event event, std::chrono::duration<double> time) {
  constexpr std::chrono::duration<double> longest = std::chrono::years(10);  // More would overflow.
  std::unique_lock lock(mutex_);
  return has_happened(event) ||
         (time.count() > 0 && signal_of(event).wait_for(lock, std::min(time, longest),
                                                        [&] { return has_happened(event); }));
}

void Job::notify(Event event, std::function<void()> wake) {
  std::unique_lock lock(mutex_);
  if (!has_happened(event)) {
    wakers_.emplace_back(event, std::move(wake));
    return;
  }
  lock.unlock();
  wake();
}

StopReason Job::stop_reason(int64_t index) {
  const std::lock_guard lock(mutex_);
  if (index < 0 || index >= std::ssize(reasons_))
    refuse("the request has {} completions, and none with the index {}", reasons_.size(), index);
  return reasons_[index];
}

int64_t Job::cached_tokens() {
  const std::lock_guard lock(mutex_);
  return cached_tokens_;
}

}  // namespace lanewise::engine
