#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Between UTF-8 text and a model's tokens, and from a chat to its prompt.

namespace [[gnu::visibility("default")]] lanewise {

namespace text {
struct TokenizerParts;
class ReplyParser;
}  // namespace text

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
  std::string role;  ///< Such as "system", "user", "assistant" or "tool".
  std::string content;
  /// A JSON object with any other members of the message, such as "tool_calls". A "content" there,
  /// such as a list of parts, takes the place of the text above. A null member counts as absent.
  std::string members;
};

struct ChatOptions {
  std::string tools;  ///< A JSON list with the schema of each tool, if there are any.
  /// Whether the prompt ends by opening the assistant's turn.
  bool add_generation_prompt = true;
  /// A JSON object with further variables of the template, such as {"enable_thinking": false}.
  std::string variables;
};

/// Whether a reply calls the tools of its chat. All but the default are enforced while sampling.
struct ToolChoice {
  enum class Mode : uint8_t { automatic, none, required };

  Mode mode = Mode::automatic;
  std::string name;      ///< If given, the reply is one call of this tool.
  bool parallel = true;  ///< Whether a reply may have several calls.
};

/// `load_tokenizer` and `Model` give one. Copies are cheap, and any thread may use them.
class Tokenizer {
 public:
  /// One more than the highest id.
  int64_t size() const;
  /// The token with exactly this text in the vocabulary.
  std::optional<Token> find(std::string_view text) const;

  /// Throws `invalid_argument` if the text is not UTF-8.
  std::vector<Token> encode(std::string_view text, const EncodeOptions& options = {}) const;
  /// Bytes that are not UTF-8 become U+FFFD, and an id that it lacks has no text.
  std::string decode(std::span<const Token> tokens, const DecodeOptions& options = {}) const;

  /// The Jinja source of its default chat template, and empty if it has none.
  std::string_view chat_template() const;
  /// The prompt that the chat template makes, which is that of transformers' `apply_chat_template`.
  ///
  /// Throws `unsupported` if there is no template or it needs a construct that is not supported,
  /// `bad_format` if it is not Jinja, and `invalid_argument` if it refuses the chat or passes a
  /// limit.
  std::string render_chat(const std::vector<ChatMessage>& messages,
                          const ChatOptions& options = {}) const;
  /// Its tokens. Only what the template itself wrote becomes a control token.
  std::vector<Token> encode_chat(const std::vector<ChatMessage>& messages,
                                 const ChatOptions& options = {}) const;

  // For the library's own use.
  explicit Tokenizer(std::shared_ptr<const text::TokenizerParts> parts)
      : parts_(std::move(parts)) {}
  const text::TokenizerParts& parts() const { return *parts_; }

 private:
  std::shared_ptr<const text::TokenizerParts> parts_;
};

/// The next part of a tool call. The parts of a call come in order, and before those of the next.
struct ToolCallPiece {
  int64_t index = 0;      ///< The reply's calls count from 0.
  std::string name;       ///< Whole, and only in a call's first piece.
  std::string arguments;  ///< Joined, these are a JSON object, unless the reply was cut short.

  bool operator==(const ToolCallPiece&) const = default;
};

struct TextPiece {
  std::string text;  ///< Whole characters, or none.
  /// Whether the model was thinking: between tags such as <think>, or outside Harmony's final
  /// channel. It is also set for a token there that gives no text, so that those can be counted.
  bool is_reasoning = false;
  std::vector<ToolCallPiece> calls;  ///< They follow the text.
};

/// Decodes tokens as they come, and holds back the bytes of a character until it has them all.
class TextStream {
 public:
  explicit TextStream(Tokenizer tokenizer, const DecodeOptions& options = {});
  /// For the tokens that follow a prompt. A SentencePiece tokenizer drops the space in front of a
  /// text's first word, and this keeps it unless the prompt has no word.
  static TextStream of_continuation(Tokenizer tokenizer, std::span<const Token> prompt);
  /// For the answer to a prompt of `encode_chat`, which may have opened the reasoning. It leaves
  /// out control tokens and the tags around reasoning. Without a prompt, it assumes the template's
  /// usual one. With `tools`, as in `ChatOptions`, it takes calls of them out of the text.
  static TextStream of_reply(Tokenizer tokenizer, std::span<const Token> prompt = {},
                             std::string_view tools = {});

  TextStream(TextStream&& other) noexcept;
  TextStream& operator=(TextStream&& other) noexcept;
  ~TextStream();

  TextPiece add(Token token);
  /// What was held back, with U+FFFD for a part of a character.
  TextPiece finish();

 private:
  Tokenizer tokenizer_;
  DecodeOptions options_;
  std::string held_;
  bool opens_text_ = true;
  std::unique_ptr<text::ReplyParser> reply_;
};

}  // namespace lanewise
