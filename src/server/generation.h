#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/engine/engine.h>

#include "server/http/message.h"
#include "server/metrics.h"
#include "server/openai/task.h"

namespace lanewise::server {

/// A task in the engine. It passes the pieces to the task's writer, and cancels the rest of the
/// work when it is destroyed.
class Generation final : public Pending {
 public:
  using Clock = std::chrono::steady_clock;
  using Log = std::function<void(const std::string&)>;

  /// Submits the task, and throws if the engine refuses it. `metrics` and `log` must outlive it.
  Generation(Engine& engine, Task task, Clock::time_point arrival, Metrics& metrics,
             const Log& log);
  Generation(const Generation&) = delete;
  Generation& operator=(const Generation&) = delete;
  ~Generation() override;

  bool advance(HttpResponse& response, const std::function<void()>& wake) override;

 private:
  /// One of the task's prompts.
  struct Part {
    std::optional<Request> scoring;  ///< Its pieces come first.
    std::optional<Request> reply;
    std::vector<TokenLogprobs> scores;
    bool has_begun = false;
    /// Whether the engine has nothing for it, and will wake the connection when it has.
    std::shared_ptr<std::atomic<bool>> is_waiting = std::make_shared<std::atomic<bool>>();
  };

  /// Takes the part's next piece or its end, if that is ready.
  bool take(std::string& out, int64_t index);
  static bool take_score(Part& part);
  void add_piece(std::string& out, const ReplyPiece& piece);
  void finish(std::string& out);

  Metrics& metrics_;
  const Log& log_;
  std::unique_ptr<ReplyWriter> writer_;
  int64_t n_;
  bool scores_prompts_;
  std::vector<Part> parts_;
  int64_t unfinished_ = 0;
  bool has_begun_ = false;
  Usage usage_;
  Clock::time_point arrival_;
  std::optional<Clock::time_point> first_token_;
  std::string_view outcome_ = "cancelled";
};

}  // namespace lanewise::server
