#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <lanewise/models/generation.h>

namespace [[gnu::visibility("default")]] lanewise {

namespace engine {
class WorkerThread;
struct Ticket;
}  // namespace engine

using PieceCallback = std::function<void(const ReplyPiece&)>;

/// A request that an `Engine` has taken. Copies name the same request, and any thread may call
/// them. Dropping the last copy cancels the request, unless it has a callback.
///
/// A request fails, alone, with `bad_format` if its logits are NaN or infinite, or with what its
/// callback threw. `next` gives the pieces from before the failure first.
class Request {
 public:
  /// Waits for the next piece of any of its completions, and gives nothing after the last. Throws
  /// if the request has failed.
  std::optional<ReplyPiece> next();
  /// Waits for the end, and gives the `n` completions, whatever `next` has taken. Throws if the
  /// request has failed.
  std::vector<Completion> result() const;

  enum class Event : uint8_t {
    piece,  ///< `next` would not wait.
    end,    ///< `result` would not wait.
  };
  /// Gives whether the event has happened within that time, which may be zero.
  bool wait_for(Event event, std::chrono::duration<double> time) const;
  /// For event loops: calls `wake` once, as soon as the event has happened. That may be at once, on
  /// the engine's thread, or on one that cancels, so it must be quick and must not throw.
  void notify(Event event, std::function<void()> wake) const;

  /// Ends the completions that have not ended, with the reason `cancelled`, and returns at once.
  /// The work stops within a step. A callback gets no piece after the one that it may be handling.
  void cancel();

  /// `none` until that completion has ended, and after a failure.
  StopReason stop_reason(int64_t index = 0) const;
  int64_t prompt_tokens() const;
  /// The prompt tokens that were found in the KV cache. It is 0 until the first piece.
  int64_t cached_tokens() const;

  // For the library's own use.
  explicit Request(std::shared_ptr<engine::Ticket> ticket) : ticket_(std::move(ticket)) {}
  /// A `cancel` for the request's own callback. It keeps neither the request nor its engine alive.
  std::function<void()> canceller() const;

 private:
  std::shared_ptr<engine::Ticket> ticket_;
};

}  // namespace lanewise
