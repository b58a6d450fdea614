#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Between UTF-8 text and a model's tokens, by byte-level BPE.

namespace [[gnu::visibility("default")]] lanewise {

namespace text {
struct Codec;
}

using Token = int32_t;

/// The defaults give the ids that the `tokenizers` package gives.
struct EncodeOptions {
  /// Whether the name of a control token stands for that token. Turn it off for a user's text.
  bool control_tokens = true;
  /// Whether to add what the model expects around a text, such as a BOS. One that the text starts
  /// with is not added again.
  bool markers = true;
};

struct DecodeOptions {
  bool control_tokens = true;  ///< Whether to write their names.
};

struct ChatMessage {
  std::string role;  ///< "system", which must come first, "user" or "assistant".
  std::string content;
};

/// `load_tokenizer` and `Model` give one. Copies are cheap, and any thread may use them.
class Tokenizer {
 public:
  /// One more than the highest id.
  int64_t size() const;
  /// The token with exactly these bytes.
  std::optional<Token> find(std::string_view text) const;

  /// Throws `invalid_argument` if the text is not UTF-8.
  std::vector<Token> encode(std::string_view text, const EncodeOptions& options = {}) const;
  /// Bytes that are not UTF-8 become U+FFFD, and an id that it lacks has no text.
  std::string decode(std::span<const Token> tokens, const DecodeOptions& options = {}) const;

  /// "chatml", "llama3" or "harmony"; "unknown" for another template, and empty for none.
  std::string_view chat_format() const;
  /// The prompt for the assistant's answer to the last message, which is a user's. No content
  /// becomes a control token. Throws `unsupported` without one of the three formats.
  std::vector<Token> encode_chat(const std::vector<ChatMessage>& messages) const;

  // For the library's own use.
  explicit Tokenizer(std::shared_ptr<const text::Codec> codec) : codec_(std::move(codec)) {}

 private:
  friend class TextStream;

  std::shared_ptr<const text::Codec> codec_;
};

struct TextPiece {
  std::string text;  ///< Whole characters, or none.
  /// Whether the model was thinking: between Qwen3's tags, or outside Harmony's final channel.
  bool is_reasoning = false;
};

/// Decodes tokens as they come, and holds back the bytes of a character until it has them all.
class TextStream {
 public:
  explicit TextStream(Tokenizer tokenizer, const DecodeOptions& options = {});
  /// For the answer to a prompt of `encode_chat`. It leaves out the format's own tokens.
  static TextStream of_reply(Tokenizer tokenizer);

  TextPiece add(Token token);
  /// What was held back, as U+FFFD.
  TextPiece finish();

 private:
  /// Whether the token belongs to the chat format, and not to the reply.
  bool takes_as_markup(Token token);

  Tokenizer tokenizer_;
  DecodeOptions options_;
  std::string held_;
  bool is_reply_ = false;
  bool is_reasoning_ = false;
  bool skips_newlines_ = false;
  std::optional<std::string> header_;  // Of the Harmony message that has yet to start.
};

}  // namespace lanewise
