#include "cli/batch_run.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/fail.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"

namespace lanewise::cli {
namespace {

/// The limit on the prompt tokens that are read ahead, at 4 bytes each.
constexpr int64_t most_open_tokens = int64_t{1} << 24;
/// How long Ctrl-C and a pipe's next line may go unnoticed.
constexpr std::chrono::milliseconds polling_period{10};

/// Whether the error is one line's alone, unlike that of a failed device.
bool is_of_one_line(const Error& error) {
  return error.code() == ErrorCode::invalid_argument || error.code() == ErrorCode::bad_format ||
         error.code() == ErrorCode::unsupported;
}

}  // namespace

// Twice the completions that can run are submitted, so that the queue does not run dry.
BatchRun::BatchRun(const Model& model, const EngineOptions& options)
    : most_completions_(2 * std::clamp<int64_t>(options.max_sequences.value_or(0), 256, 4096)),
      engine_(model, options) {}

BatchRun::~BatchRun() { engine_.close(); }

void BatchRun::run(LineFeed& feed, const Query& defaults) {
  const InterruptCatcher catcher;
  while (!InterruptCatcher::was_pressed() && !(feed.has_ended() && jobs_.empty())) {
    const std::optional<LineFeed::Line> line = has_room() ? feed.next() : std::nullopt;
    if (line) take(*line, defaults);
    write_finished(!line);
    show_progress(&feed);
  }
  finish();
}

void BatchRun::run(const Query& query) {
  const InterruptCatcher catcher;
  submit({}, query);
  while (!InterruptCatcher::was_pressed() && !jobs_.empty()) {
    write_finished(true);
    show_progress(nullptr);
  }
  finish();
}

bool BatchRun::has_room() const {
  return open_completions_ < most_completions_ && open_tokens_ < most_open_tokens;
}

void BatchRun::take(const LineFeed::Line& line, Query query) {
  Origin origin{line.number};
  try {
    if (line.is_too_long) refuse("it is past the limit of {} MiB", LineFeed::longest_line >> 20);
    read_query(line.text, query, origin.id);
    submit(origin, query);
  } catch (const Error& error) {
    if (!is_of_one_line(error)) throw;
    write_error(origin, error.what());
  }
}

void BatchRun::submit(const Origin& origin, const Query& query) {
  const GenerateOptions& options = query.options;
  const Request request = engine_.submit(query.tokens(engine_.model().tokenizer()), options);
  jobs_.emplace(origin.line, Job{origin, request, options.n, options.logprobs.has_value()});
  open_completions_ += options.n;
  open_tokens_ += request.prompt_tokens();
  request.notify(Request::Event::end, [this, line = origin.line] {
    const std::scoped_lock lock(mutex_);
    finished_.push_back(line);
    has_finished_.notify_one();
  });
}

void BatchRun::write_finished(bool may_wait) {
  std::unique_lock lock(mutex_);
  if (may_wait) has_finished_.wait_for(lock, polling_period, [&] { return !finished_.empty(); });
  const std::vector<int64_t> lines = std::exchange(finished_, {});
  lock.unlock();
  for (const int64_t line : lines) {
    const Job job = std::move(jobs_.extract(line).mapped());
    open_completions_ -= job.completions;
    open_tokens_ -= job.request.prompt_tokens();
    std::string text;
    try {
      text = result_lines(job.origin, job.request, engine_.model().tokenizer(), job.has_logprobs);
    } catch (const Error& error) {
      write_error(job.origin, error.what());
      continue;
    }
    progress_.clear();
    write_result(text);
    ++answered_;
  }
}

void BatchRun::write_error(const Origin& origin, const std::string& message) {
  const std::string located = fmt::format("line {}: {}", origin.line, message);
  if (failed_++ == 0) first_failure_ = located;
  progress_.clear();
  write_result(error_line(origin, located));
}

double BatchRun::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void BatchRun::show_progress(const LineFeed* feed) {
  const EngineStatistics s = engine_.statistics();
  const int64_t done = answered_ + failed_;
  std::string line = fmt::format("{} done", done);
  const std::optional<int64_t> percent = feed != nullptr ? feed->percent() : std::nullopt;
  if (percent && done > 0)
    line += fmt::format(" ({}%)", *percent * done / (done + std::ssize(jobs_)));
  if (failed_ > 0) line += fmt::format(", {} failed", failed_);
  progress_.show(fmt::format("{}, {} running, {:.0f} tokens/s", line, s.running,
                             s.generated_tokens / seconds()));
}

void BatchRun::finish() {
  write_finished(false);
  progress_.clear();
  const EngineStatistics s = engine_.statistics();
  remark(
      "answered {} prompts in {:.1f} s; prompts: {} tokens, and {} from the cache; replies: {} "
      "tokens at {:.1f} tokens/s",
      answered_, seconds(), s.prompt_tokens, s.cached_tokens, s.generated_tokens,
      s.generated_tokens / seconds());
  if (failed_ > 0)
    remark("lanewise: {} of {} prompts failed, first {}", failed_, answered_ + failed_,
           first_failure_);
  if (InterruptCatcher::was_pressed()) {
    remark("interrupted");
    throw Interrupted();
  }
  if (failed_ > 0) throw ReportedFailure();
}

}  // namespace lanewise::cli
