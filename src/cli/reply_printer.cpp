#include "cli/reply_printer.h"

#include <utility>

#include <fmt/format.h>

#include "cli/interrupt.h"
#include "cli/output.h"

namespace lanewise::cli {
namespace {

struct PromptInterrupted {};

}  // namespace

ReplyPrinter::ReplyPrinter(const Model& model, GenerateOptions options, const EngineOptions& engine)
    : options_(std::move(options)),
      context_(model,
               {.progress = [this](int64_t done, int64_t total) { show_prefill(done, total); },
                .draft = engine.draft,
                .reproducible = engine.reproducible}) {}

void ReplyPrinter::show_prefill(int64_t done, int64_t total) {
  if (InterruptCatcher::was_pressed()) throw PromptInterrupted();
  if (progress_) progress_->show(fmt::format("reading: {} of {} tokens", done, total));
}

std::string ReplyPrinter::answer(const std::vector<ChatMessage>& messages) {
  return print_reply(
      [&](const TextSink& sink) { return context_.answer(messages, options_, sink); });
}

std::string ReplyPrinter::complete(const std::string& text) {
  return print_reply([&](const TextSink& sink) { return context_.complete(text, options_, sink); });
}

std::string ReplyPrinter::print_reply(const std::function<std::string(const TextSink&)>& generate) {
  const InterruptCatcher catcher;
  progress_.emplace().show("compiling kernels");
  std::string reply;
  try {
    reply = generate([this](const TextPiece& piece) { return show(piece); });
  } catch (const PromptInterrupted&) {  // NOLINT(bugprone-empty-catch): the reply is empty then
  } catch (...) {
    progress_.reset();
    end_line();
    throw;
  }
  progress_.reset();
  end_line();
  was_interrupted_ = InterruptCatcher::was_pressed();
  report();
  return reply;
}

bool ReplyPrinter::show(const TextPiece& piece) {
  progress_.reset();
  if (!piece.text.empty()) {
    const Writer write = piece.is_reasoning ? write_remark : write_result;
    if (write != open_line_) end_line();
    open_line_ = nullptr;  // If the write throws, `end_line` must not write again.
    write(piece.text);
    if (!piece.text.ends_with('\n')) open_line_ = write;
  }
  return !InterruptCatcher::was_pressed();
}

void ReplyPrinter::end_line() {
  if (const Writer write = std::exchange(open_line_, nullptr)) write("\n");
}

void ReplyPrinter::report() const {
  const ReplyStatistics& s = context_.statistics();
  if (was_interrupted_) remark("interrupted");
  if (context_.stop_reason() == StopReason::context_full)
    remark("stopped: the context of {} tokens is full; --context sets its size", context_.size());
  if (context_.stop_reason() == StopReason::max_tokens && !options_.max_tokens)
    remark("stopped: the model's settings limit its reply; --max-tokens sets another limit");
  if (s.read_seconds == 0) return;
  std::string line = fmt::format("prompt: {} tokens at {:.0f} tokens/s", s.read_tokens,
                                 s.read_tokens / s.read_seconds);
  if (s.reused_tokens > 0) line += fmt::format(", and {} from the cache", s.reused_tokens);
  line += fmt::format("; reply: {} tokens", s.generated_tokens);
  if (s.steps > 0)
    line += fmt::format(" at {:.1f} tokens/s, {:.1f} GB/s", s.steps / s.step_seconds,
                        s.step_bytes / s.step_seconds * 1e-9);
  remark("{}", line);
}

}  // namespace lanewise::cli
