#include <utility>

#include "text/codec.h"
#include "text/utf8.h"

namespace lanewise {

using text::ChatFormat;
using text::TokenKind;

TextStream::TextStream(Tokenizer tokenizer, const DecodeOptions& options)
    : tokenizer_(std::move(tokenizer)), options_(options) {}

TextStream TextStream::of_reply(Tokenizer tokenizer) {
  TextStream stream(std::move(tokenizer), {.control_tokens = false});
  const ChatFormat& format = stream.tokenizer_.codec_->chat;
  stream.is_reply_ = true;
  stream.is_reasoning_ = format.opens_reasoning();
  if (format.kind() == ChatFormat::Kind::harmony) stream.header_.emplace();
  return stream;
}

bool TextStream::takes_as_markup(Token token) {
  const text::Codec& codec = *tokenizer_.codec_;
  const std::string_view bytes = codec.vocabulary.bytes_of(token);
  const bool is_added = codec.vocabulary.kind_of(token) >= TokenKind::added;
  if (codec.chat.kind() != ChatFormat::Kind::harmony) {
    if (!is_added || (bytes != "<think>" && bytes != "</think>")) return false;
    is_reasoning_ = bytes == "<think>";
    skips_newlines_ = true;
    return true;
  }
  if (is_added && (bytes == "<|end|>" || bytes == "<|start|>")) header_.emplace();
  if (!header_) return false;
  *header_ += bytes;
  if (is_added && bytes == "<|message|>") {
    is_reasoning_ = header_->find("<|channel|>") != std::string::npos &&
                    header_->find("<|channel|>final") == std::string::npos;
    header_.reset();
  }
  return true;
}

TextPiece TextStream::add(Token token) {
  const text::Vocabulary& vocabulary = tokenizer_.codec_->vocabulary;
  const bool is_hidden =
      (is_reply_ && takes_as_markup(token)) ||
      (!options_.control_tokens && vocabulary.kind_of(token) == TokenKind::control);
  if (!is_hidden) held_ += vocabulary.bytes_of(token);
  if (skips_newlines_) held_.erase(0, held_.find_first_not_of('\n'));
  skips_newlines_ &= held_.empty();
  return {text::take_characters(held_, false), is_reasoning_};
}

TextPiece TextStream::finish() { return {text::take_characters(held_, true), is_reasoning_}; }

}  // namespace lanewise
