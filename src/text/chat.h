#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/text/tokenizer.h>

namespace lanewise::text {

/// A stretch of a prompt: the name of a control token, or all the text between two.
struct Segment {
  std::string text;
  bool is_control = false;
};

/// A model's chat template is a Jinja program, which is not run. It says which format the model
/// has, and which of the details in which the models of a format differ.
class ChatFormat {
 public:
  enum class Kind : uint8_t { none, unknown, chatml, llama3, harmony };

  explicit ChatFormat(std::string_view chat_template);

  Kind kind() const { return kind_; }
  std::string_view name() const;
  /// Whether a prompt starts with the tokens that go before any text.
  bool has_markers() const { return has_markers_; }
  /// Whether a prompt ends by opening the model's reasoning.
  bool opens_reasoning() const { return opens_reasoning_; }

  std::vector<Segment> prompt(const std::vector<ChatMessage>& messages) const;

 private:
  class Writer;

  void write_chatml(Writer& out, const std::vector<ChatMessage>& messages) const;
  void write_llama3(Writer& out, const std::vector<ChatMessage>& messages) const;
  void write_harmony(Writer& out, const std::vector<ChatMessage>& messages) const;

  Kind kind_ = Kind::none;
  bool has_markers_;
  bool opens_reasoning_;
  bool drops_old_reasoning_;
  bool states_dates_;
  bool reads_clock_;
  bool ends_instructions_with_blank_line_;
  std::optional<std::string> default_system_;
};

}  // namespace lanewise::text
