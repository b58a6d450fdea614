#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/engine/engine.h>
#include <lanewise/models/context.h>

#include "cli/progress.h"

namespace lanewise::cli {

/// Streams replies to the terminal: the answer to standard output, and the model's reasoning and
/// the speed to standard error. During a reply, Ctrl-C ends the reply and not the program.
class ReplyPrinter {
 public:
  ReplyPrinter(const Model& model, GenerateOptions options, const EngineOptions& engine);

  /// Each returns the part of the answer that was printed.
  std::string answer(const std::vector<ChatMessage>& messages);
  std::string complete(const std::string& text);

  bool was_interrupted() const { return was_interrupted_; }

 private:
  using Writer = void (*)(std::string_view);

  std::string print_reply(const std::function<std::string(const TextSink&)>& generate);
  void show_prefill(int64_t done, int64_t total);
  bool show(const TextPiece& piece);
  void end_line();
  void report() const;

  GenerateOptions options_;
  std::optional<Progress> progress_;
  Context context_;
  Writer open_line_ = nullptr;  // The stream that is in the middle of a line, if any.
  bool was_interrupted_ = false;
};

}  // namespace lanewise::cli
