#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "text/description.h"

namespace lanewise::text {

/// In bytes. Public templates have some tens of kilobytes.
inline constexpr size_t longest_template = 1 << 20;

struct Prompt {
  std::string text;
  std::string
      is_foreign;  ///< For each byte, 1 if it came from the chat and 0 if from the template.
};

/// A model's chat templates by name. Copies are cheap, and any thread may use them.
class [[gnu::visibility("hidden")]] ChatTemplates {
 public:
  /// It parses each, but a template that is wrong throws only when it is used.
  ChatTemplates(const std::map<std::string, TemplateSource>& sources,
                std::map<std::string, std::string> named_tokens);

  /// Empty if there is no template. Without a default it is another, though a chat is refused.
  std::string_view default_source() const;
  /// That of the template for a chat with or without tools.
  std::string_view source(bool has_tools) const;
  const TemplateSource* find(const std::string& name) const;
  /// With the same named tokens, and this template alone. Throws at once if that is wrong.
  ChatTemplates only(const TemplateSource& source) const;

  /// By the template "tool_use" if there are tools and it exists, and else by "default".
  /// Content that is a list of text parts is joined if the template fails on the list.
  Prompt render(const std::vector<ChatMessage>& messages, const ChatOptions& options) const;
  /// The same for a chat of which nothing may be lost. Parts are also joined if the template drops
  /// the list or prints it as Python would. A message that it skips is refused, and so are
  /// tools that it ignores.
  Prompt render_whole(const std::vector<ChatMessage>& messages, const ChatOptions& options) const;

 private:
  struct Parsed;

  enum class Purpose : uint8_t { as_given, whole, marked };

  Prompt render(const std::vector<ChatMessage>& messages, const ChatOptions& options,
                Purpose purpose, std::vector<std::string>& marks) const;
  void expect_tools_in(const Prompt& prompt, const std::vector<ChatMessage>& messages,
                       const ChatOptions& options) const;
  const Parsed& choose(bool has_tools) const;

  std::map<std::string, std::shared_ptr<const Parsed>> templates_;
  std::map<std::string, std::string> named_tokens_;
};

}  // namespace lanewise::text
