#include "text/chat/reply_grammar.h"

#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "text/chat/reply_formats.h"
#include "text/chat/tools.h"
#include "text/tokenizer_parts.h"

namespace lanewise::text {
namespace {

/// A format object of xgrammar's structural tags, as JSON. An empty one matches the empty text.
using Format = std::string;
using Mode = ToolChoice::Mode;

std::string json_text(std::string_view text) { return nlohmann::json(text).dump(); }

Format format_of(std::string_view type, std::string_view key, std::string_view json) {
  return fmt::format(R"({{"type":"{}","{}":{}}})", type, key, json);
}

Format constant(std::string_view text) {
  return text.empty() ? "" : format_of("const_string", "value", json_text(text));
}

Format matching(std::string_view regex) { return format_of("regex", "pattern", json_text(regex)); }
Format optionally(const Format& format) { return format_of("optional", "content", format); }
Format repeatedly(const Format& format) { return format_of("star", "content", format); }

Format combined(std::string_view type, std::vector<Format> parts) {
  std::erase(parts, "");
  if (parts.size() <= 1) return parts.empty() ? "" : parts.front();
  return format_of(type, "elements", fmt::format("[{}]", fmt::join(parts, ",")));
}

Format in_turn(std::vector<Format> parts) { return combined("sequence", std::move(parts)); }
/// Empty choices are left out.
Format one_of(std::vector<Format> choices) { return combined("or", std::move(choices)); }

Format text_without(const std::vector<std::string>& markers) {
  return format_of("any_text", "excludes", nlohmann::json(markers).dump());
}

/// The tools that the choice lets a reply call.
std::vector<Tool> callable_tools(std::vector<Tool> tools, const ToolChoice& choice) {
  if (choice.mode == Mode::none) {
    if (!choice.name.empty()) refuse("'tool_choice' cannot both be 'none' and name a tool");
    return {};
  }
  if (choice.name.empty()) {
    if (choice.mode == Mode::required && tools.empty())
      refuse("'tool_choice' requires a call, but there are no tools");
    return tools;
  }
  const Tool* named = find_tool(tools, choice.name);
  if (named == nullptr)
    refuse("'tool_choice' names '{:.80}', which is not among the tools", choice.name);
  return {*named};
}

class ReplyGrammar {
 public:
  ReplyGrammar(const Tokenizer& tokenizer, std::span<const Token> prompt, const ReplyRules& rules)
      : tokenizer_(tokenizer),
        rules_(rules),
        start_(start_of_reply(tokenizer, prompt)),
        tools_(read_tools(rules.tools)),
        callable_(callable_tools(tools_, rules.choice)),
        source_(tokenizer.parts().templates.source(!tools_.empty())),
        format_(tools_.empty() ? nullptr : call_format_of(source_, start_)),
        must_call_(rules.choice.mode == Mode::required || !rules.choice.name.empty()) {}

  Format whole() const {
    const bool is_strict = std::ranges::any_of(callable_, &Tool::is_strict);
    if (format_ == nullptr && (must_call_ || is_strict)) {
      refuse("{} cannot be enforced: the chat template has no known format of tool calls",
             must_call_ ? "'tool_choice'" : "a strict tool");
    }
    const bool limits_calls =
        format_ != nullptr && (must_call_ || is_strict || callable_.empty() ||
                               (!rules_.choice.parallel && !format_->is_harmony));
    if (!limits_calls && rules_.answer.empty()) return "";
    return start_.is_harmony ? in_harmony() : in_turn({reasoning(), after_reasoning()});
  }

 private:
  bool may_call() const { return format_ != nullptr && !callable_.empty(); }

  /// Markup without gaps. The parser takes Harmony's only as tokens.
  Format literal(std::string_view text) const {
    const Vocabulary& vocabulary = tokenizer_.parts().codec->vocabulary;
    std::vector<Format> parts;
    for (const Token token : tokenizer_.encode(text, {.markers = false})) {
      const std::string_view name = vocabulary.text_of(token);
      const bool is_named =
          vocabulary.is_control(token) ||
          (vocabulary.is_added(token) && std::ranges::count(harmony_markup, name));
      const size_t at = text.find(name);
      if (!is_named || at == std::string::npos || is_spelled_in_arguments(tokenizer_, token))
        continue;
      parts.push_back(constant(text.substr(0, at)));
      parts.push_back(format_of("token", "token", std::to_string(token)));
      text.remove_prefix(at + name.size());
    }
    parts.push_back(constant(text));
    return in_turn(std::move(parts));
  }

  Format markup(MarkupPattern pattern, std::string_view name = "") const {
    std::vector<Format> parts;
    std::string text;
    for (const char c : pattern) {
      if (c == '*') {
        parts.push_back(literal(std::exchange(text, "")));
        parts.push_back(matching("[a-zA-Z0-9]{9}"));
      } else if (c != '~') {
        text += c == '$' ? name : std::string_view(&c, 1);
      }
    }
    parts.push_back(literal(text));
    return in_turn(std::move(parts));
  }

  Format reasoning() const {
    const auto rest = [&](const ReasoningTags& tags) {
      return in_turn(
          {text_without({std::string(tags.closing)}), literal(tags.closing), matching("\\n{0,2}")});
    };
    if (start_.opened != nullptr) return rest(*start_.opened);
    if (start_.has_closed) return "";
    for (const ReasoningTags& tags : reasoning_tags) {
      if (tags.may_open_reply() && source_.find(tags.closing) != std::string::npos)
        return optionally(in_turn({matching("\\n?"), literal(tags.opening), rest(tags)}));
    }
    return "";
  }

  /// A call from its body on.
  Format body(const Tool& tool) const {
    const auto is_markup = [](char c) {
      return static_cast<uint8_t>(c) <= ' ' ||
             std::string_view(R"("\<>[{)").find(c) != std::string::npos;
    };
    if (std::ranges::any_of(tool.name, is_markup))
      refuse(R"(the name of the tool '{:.80}' may have no blank and none of "\<>[{{)", tool.name);
    if (!tool.takes_object) refuse("the parameters of the tool '{}' must be an object", tool.name);
    Format arguments = rules_.arguments(tool.name, tool.schema, format_->style, tool.is_strict);
    if (format_->body == CallFormat::Body::object) return arguments;
    if (format_->body == CallFormat::Body::tags)
      return in_turn({arguments, markup(format_->tags.end)});
    return in_turn(
        {constant(fmt::format(R"("name": "{}", "{}": )", tool.name, format_->arguments_key)),
         arguments, constant("}")});
  }

  Format call() const {
    std::vector<Format> choices;
    for (const Tool& tool : callable_) {
      // The parser knows only the first tool of a name.
      if (find_tool(callable_, tool.name) != &tool) continue;
      const bool has_two_heads = format_->is_harmony || format_->is_bare();
      const Format head = one_of({markup(format_->head, tool.name),
                                  has_two_heads ? markup(format_->other_head, tool.name) : ""});
      choices.push_back(in_turn({head, body(tool)}));
    }
    return in_turn({one_of(std::move(choices)), markup(format_->tail)});
  }

  Format calls() const {
    const Format one = call();
    const bool is_parallel = rules_.choice.parallel && rules_.choice.name.empty();
    return in_turn({markup(format_->opening), one,
                    is_parallel ? repeatedly(in_turn({markup(format_->separator), one})) : "",
                    markup(format_->closing)});
  }

  /// Text in which the parser finds neither a call nor reasoning.
  Format free_text() const {
    std::vector<std::string> markers;
    for (const MarkupPattern first :
         {format_->opening.empty() ? format_->head : format_->opening, format_->other_head}) {
      const std::string marker(first.substr(0, first.find_first_of("$~ \n")));
      if (marker.size() > 1 && std::ranges::count(markers, marker) == 0) markers.push_back(marker);
    }
    const Format plain = in_turn({matching(R"([ \t\r\n]*[^ \t\r\n<\[{])"), text_without(markers)});
    // Any other start may open reasoning, or be a call that has no marker.
    for (const ReasoningTags& tags : reasoning_tags) {
      if (tags.may_open_reply()) markers.emplace_back(tags.opening);
    }
    if (format_->is_bare()) {
      for (const Tool& tool : tools_) markers.push_back(json_text(tool.name));
    }
    return one_of({plain, text_without(markers)});
  }

  Format after_reasoning() const {
    if (!may_call()) return rules_.answer.empty() ? free_text() : rules_.answer;
    Format only_calls = in_turn({matching("\\n{0,2}"), calls()});
    if (must_call_) return only_calls;
    if (!rules_.answer.empty()) return one_of({rules_.answer, only_calls});
    if (format_->is_bare()) return one_of({free_text(), only_calls});
    return in_turn({free_text(), optionally(calls())});
  }

  /// The last message has no end, since a stop token ends it.
  Format in_harmony() const {
    const Format text = text_without({harmony_markup.begin(), harmony_markup.end()});
    const auto aside = [&](std::string_view header) {
      return optionally(in_turn({literal(header), text, literal("<|end|><|start|>assistant")}));
    };
    const Format answer = in_turn(
        {literal("<|channel|>final<|message|>"), rules_.answer.empty() ? text : rules_.answer});
    const Format preamble = aside("<|channel|>commentary<|message|>");
    return in_turn(
        {aside("<|channel|>analysis<|message|>"),
         one_of({must_call_ ? "" : answer, may_call() ? in_turn({preamble, call()}) : ""})});
  }

  const Tokenizer& tokenizer_;
  const ReplyRules& rules_;
  ReplyStart start_;
  std::vector<Tool> tools_;
  std::vector<Tool> callable_;
  std::string_view source_;   // Of the chat template.
  const CallFormat* format_;  // Null if the reply can have no calls.
  bool must_call_;
};

}  // namespace

std::string reply_grammar(const Tokenizer& tokenizer, std::span<const Token> prompt,
                          const ReplyRules& rules) {
  return ReplyGrammar(tokenizer, prompt, rules).whole();
}

bool is_spelled_in_arguments(const Tokenizer& tokenizer, Token token) {
  const Vocabulary& vocabulary = tokenizer.parts().codec->vocabulary;
  return vocabulary.is_control(token) && is_argument_marker(vocabulary.text_of(token));
}

}  // namespace lanewise::text
