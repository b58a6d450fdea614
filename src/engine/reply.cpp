#include "engine/reply.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"

namespace lanewise::engine {

Reply::Reply(Model model, const Prompt& prompt, std::shared_ptr<const Settings> settings,
             int64_t index, Emit emit)
    : model_(std::move(model)),
      settings_(std::move(settings)),
      index_(index),
      emit_(std::move(emit)),
      stop_strings_(settings_->stop_strings) {
  if (prompt.kind == Prompt::Kind::chat) {
    text_ = TextStream::of_reply(model_.tokenizer(), prompt.tokens, prompt.tools);
  } else if (prompt.kind == Prompt::Kind::text || !settings_->stop_strings.empty()) {
    text_ = TextStream::of_continuation(model_.tokenizer(), prompt.tokens);
  }
}

TextPiece Reply::before_stop_strings(TextPiece text) {
  if (settings_->stop_strings.empty()) return text;
  if (!text.is_reasoning) text.text = stop_strings_.add(text.text);
  if (stop_strings_.has_matched()) text.calls.clear();
  if (text.calls.empty()) return text;
  // No stop string reaches across a call, so what was held back goes out before it.
  std::string held = stop_strings_.finish();
  if (text.is_reasoning && !held.empty()) {
    emit_(ReplyPiece{.index = index_, .text = {std::exchange(text.text, {}), true}});
    text.is_reasoning = false;
  }
  text.text += held;
  return text;
}

bool Reply::on_token(const Sampled& sampled) {
  if (std::ranges::count(settings_->stop_tokens, sampled.token) > 0) {
    finish(StopReason::stop_token);
    return false;
  }
  ReplyPiece piece{.index = index_, .token = sampled.token, .logprobs = sampled.logprobs};
  if (text_) piece.text = before_stop_strings(text_->add(sampled.token));
  emit_(std::move(piece));
  if (!stop_strings_.has_matched()) return true;
  emit_(ReplyPiece{.index = index_, .stop_reason = StopReason::stop_string});
  return false;
}

void Reply::finish(StopReason reason) {
  TextPiece last = text_ ? before_stop_strings(text_->finish()) : TextPiece();
  if (std::string held = stop_strings_.finish(); !held.empty()) {
    if (last.is_reasoning) emit_(ReplyPiece{.index = index_, .text = std::exchange(last, {})});
    last.text += held;
  }
  emit_(ReplyPiece{.index = index_,
                   .text = std::move(last),
                   .stop_reason = stop_strings_.has_matched() ? StopReason::stop_string : reason});
}

void Reply::on_bad_logits(int64_t length) {
  on_error(
      std::make_exception_ptr(bad_logits_error(model_, fmt::format("after {} tokens", length))));
}

Error bad_logits_error(const Model& model, std::string_view where) {
  const bool may_overflow = model.dtype() == f16;
  const bool suppresses = !model.config().suppressed_tokens.empty();
  return {
      ErrorCode::bad_format,
      fmt::format(
          "the model's logits are NaN or infinite {}; its weights may be damaged{}{}", where,
          suppresses ? ", or it suppresses every token that could follow" : "",
          may_overflow ? ", or its activations overflowed f16, so try the dtype bf16 or f32" : "")};
}

}  // namespace lanewise::engine
