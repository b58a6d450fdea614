#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <lanewise/engine/engine.h>

#include "cli/line_feed.h"
#include "cli/progress.h"
#include "cli/query.h"
#include "cli/result_lines.h"

namespace lanewise::cli {

/// Runs queries on an engine, and writes each one's JSON lines as it finishes. A query that is
/// refused or fails gets an error line, and the others go on. Both calls then throw
/// `ReportedFailure` at the end. After Ctrl-C they write what has finished, and throw
/// `Interrupted`.
class BatchRun {
 public:
  BatchRun(const Model& model, const EngineOptions& options);
  BatchRun(const BatchRun&) = delete;
  BatchRun& operator=(const BatchRun&) = delete;
  ~BatchRun();

  /// It reads only far enough ahead to keep the engine busy.
  void run(LineFeed& feed, const Query& defaults);
  void run(const Query& query);

 private:
  struct Job {
    Origin origin;
    Request request;
    int64_t completions;
    bool has_logprobs;
  };

  bool has_room() const;
  void take(const LineFeed::Line& line, Query query);
  void submit(const Origin& origin, const Query& query);
  /// Writes the results that are ready. With `may_wait`, it first waits a moment for one.
  void write_finished(bool may_wait);
  void write_error(const Origin& origin, const std::string& message);
  void show_progress(const LineFeed* feed);
  void finish();
  double seconds() const;

  int64_t most_completions_;
  Engine engine_;
  std::map<int64_t, Job> jobs_;  // By line.
  int64_t open_completions_ = 0;
  int64_t open_tokens_ = 0;

  std::mutex mutex_;  // Guards `finished_`, to which the engine's thread adds.
  std::condition_variable has_finished_;
  std::vector<int64_t> finished_;

  int64_t answered_ = 0;
  int64_t failed_ = 0;
  std::string first_failure_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Progress progress_;
};

}  // namespace lanewise::cli
