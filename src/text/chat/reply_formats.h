#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// How families of models mark reasoning and tool calls. The parser and the grammar both follow it.

namespace lanewise::text {

struct ReasoningTags {
  std::string_view opening;
  std::string_view closing;

  /// Words are a tag only in a prompt. A reply that starts with them may just be an answer.
  bool may_open_reply() const { return opening.starts_with('<') || opening.starts_with('['); }
};

inline constexpr auto reasoning_tags = std::to_array<ReasoningTags>({
    {"<think>", "</think>"},                     // DeepSeek, Qwen, GLM and most others
    {"[THINK]", "[/THINK]"},                     // Mistral
    {"<|channel>thought", "<channel|>"},         // Gemma
    {"<|START_THINKING|>", "<|END_THINKING|>"},  // Cohere
    {"<seed:think>", "</seed:think>"},           // Seed
    {"<mm:think>", "</mm:think>"},               // MiniMax
    {"<|inner_prefix|>", "<|inner_suffix|>"},    // Apertus
    {"Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"},  // Apriel
});

/// In Harmony, a reply is messages of the form <|start|>HEADER<|message|>TEXT<|end|>.
inline constexpr auto harmony_markup =
    std::to_array<std::string_view>({"<|start|>", "<|channel|>", "<|message|>", "<|end|>"});

/// Whether a token of that name opens or closes reasoning in some family of models.
bool is_reasoning_tag(std::string_view name);

/// Where a reply starts, as the end of its prompt says.
struct ReplyStart {
  explicit ReplyStart(std::string_view prompt);

  bool is_harmony = false;
  const ReasoningTags* opened = nullptr;  ///< The reasoning that the prompt leaves open.
  bool has_closed = false;  ///< Whether it ends with a closing tag, which turns thinking off.
};

/// Markup with gaps:
///
///     $        a tool's name or a parameter's key, up to the next markup
///     *        an id of the call, which is dropped
///     a blank  what the model should write; it is read as any number of blanks
///     ~        nothing, which is also read as any number of blanks
using MarkupPattern = std::string_view;

inline bool is_blank(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

/// Arguments as KEY-VALUE tags, in which a string has no quotes or escapes.
struct ParameterTags {
  MarkupPattern opening;
  MarkupPattern string_opening;  ///< If there is one, the first is for all other types.
  std::string_view closing;
  bool is_padded = false;  ///< Whether a newline on each side of the value belongs to the tags.
  MarkupPattern end;       ///< After the last parameter.
};

/// A reply's calls are OPENING CALL (SEPARATOR CALL)* CLOSING, and each is HEAD BODY TAIL.
struct CallFormat {
  enum class Body : uint8_t {
    envelope,  ///< The rest of {"name": NAME, "arguments": OBJECT}, whose brace ends the head.
    object,
    tags,
  };

  std::array<std::string_view, 2> signs;  ///< A chat template with both has this format.
  MarkupPattern opening;
  MarkupPattern head;
  MarkupPattern other_head;  ///< Read, but not asked for. It needs no opening.
  Body body = Body::object;
  MarkupPattern tail;
  MarkupPattern separator;
  MarkupPattern closing;

  std::string_view style = "json";               ///< xgrammar's name for the arguments' syntax.
  std::string_view arguments_key = "arguments";  ///< Of an envelope.
  std::string_view quote;  ///< What an object has around its strings, which then have no escapes.
  ParameterTags tags;
  bool is_harmony = false;  ///< The head is a message's header, and the call ends the reply.

  /// Whether nothing but the envelope marks a call, which then has to start the answer.
  bool is_bare() const { return opening.empty() && head == "{"; }
  /// Whether a token of that name is a part of its markup.
  bool has_marker(std::string_view name) const;
};

/// Whether a token of that name is a part of the markup among the arguments of some format.
bool is_argument_marker(std::string_view name);

/// The format in which a reply that starts so can have calls, or null.
const CallFormat* call_format_of(std::string_view chat_template, const ReplyStart& start);
/// Null if the template has none that is known.
const CallFormat* call_format_of(std::string_view chat_template);

}  // namespace lanewise::text
