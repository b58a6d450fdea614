#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>

#include <lanewise/base/error.h>
#include <lanewise/models/model.h>

#include "engine/sequence.h"
#include "engine/stop_strings.h"

namespace lanewise::engine {

/// A completion ends with a piece that has a stop reason, or else with an error.
using ReplyEvent = std::variant<ReplyPiece, std::exception_ptr>;

/// Turns the tokens of one completion into pieces, and decides where it stops.
class Reply final : public Listener {
 public:
  using Emit = std::function<void(ReplyEvent)>;

  /// Throws if the reply has text and the model has no tokenizer.
  Reply(Model model, const Prompt& prompt, std::shared_ptr<const Settings> settings, int64_t index,
        Emit emit);

  bool on_token(const Sampled& sampled) override;
  void on_most_length() override { finish(settings_->at_most_length); }
  void on_grammar_end() override { finish(StopReason::stop_token); }
  void on_bad_logits(int64_t length) override;
  void on_error(const std::exception_ptr& error) override { emit_(error); }

 private:
  TextPiece before_stop_strings(TextPiece text);
  void finish(StopReason reason);

  Model model_;
  std::shared_ptr<const Settings> settings_;
  int64_t index_;
  Emit emit_;
  std::optional<TextStream> text_;
  StopStrings stop_strings_;
};

/// The `bad_format` error for logits that are not finite. `where` is like "after 7 tokens".
Error bad_logits_error(const Model& model, std::string_view where);

}  // namespace lanewise::engine
