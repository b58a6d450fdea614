#include "grammar/constraint.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/fail.h"
#include "grammar/gbnf.h"
#include "grammar/regex.h"
#include "grammar/schema.h"
#include "text/chat/reply_grammar.h"

namespace lanewise::grammar {
namespace {

/// Calls `make`, and puts the subject in front of the reason for a refusal.
template <class Make>
auto naming(std::string_view subject, const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument) throw;
    refuse("{} cannot be used: {}", subject, error.what());
  }
}

std::string format_of_schema(std::string_view schema, const SchemaUse& use) {
  // A line break and the indentation of five levels. A model that prefers blanks must go on.
  constexpr int most_whitespace = 12;
  return Json{{"type", "json_schema"},
              {"json_schema", enforceable_schema(parse_schema(schema), use)},
              {"style", use.style},
              {"max_whitespace_cnt", most_whitespace}}
      .dump();
}

std::string format_of_gbnf(std::string_view grammar) {
  return Json{{"type", "grammar"}, {"grammar", grammar}}.dump();
}

/// xgrammar's `Regex` is one automaton, whose masks are much faster than those of its rules.
std::string format_of_regex(std::string_view regex) {
  const Json pattern = print_regex(parse_regex(regex), Spelling::plain);
  return format_of_gbnf(fmt::format("root ::= Regex({})", pattern.dump()));
}

std::string_view option_of(const Constraint& constraint) {
  if (!constraint.json_schema.empty()) return "'json_schema'";
  if (!constraint.regex.empty()) return "'regex'";
  return constraint.grammar.empty() ? "'tools'" : "'grammar'";
}

std::string format_of_answer(const Constraint& constraint) {
  const std::array given{constraint.json_schema, constraint.regex, constraint.grammar};
  if (std::ranges::count(given, "") < 2) {
    refuse("{} cannot be used with '{}': only one of them may be given", option_of(constraint),
           constraint.grammar.empty() ? "regex" : "grammar");
  }
  return naming(option_of(constraint), [&] {
    if (!constraint.json_schema.empty()) return format_of_schema(constraint.json_schema, {});
    if (!constraint.regex.empty()) return format_of_regex(constraint.regex);
    return constraint.grammar.empty() ? "" : format_of_gbnf(checked_gbnf(constraint.grammar));
  });
}

/// Gives the formats of the tools' arguments, within one limit for them all.
class ToolFormats {
 public:
  std::string operator()(std::string_view tool, std::string_view schema, std::string_view style,
                         bool is_strict) {
    const SchemaUse use{.is_strict = is_strict, .is_of_tool = true, .style = style};
    const auto checked = [&] {
      constexpr size_t most_bytes = 1 << 19;
      if (bytes_ > most_bytes)
        refuse("the tools before it have more than {} bytes of enforced keywords", most_bytes);
      std::string format = format_of_schema(schema, use);
      bytes_ += format.size();
      return format;
    };
    if (is_strict) return naming(fmt::format("'tools' has '{:.80}', whose schema", tool), checked);
    try {
      return checked();
    } catch (const Error&) {
      return format_of_schema("{}", use);
    }
  }

 private:
  size_t bytes_ = 0;
};

}  // namespace

bool Constraint::is_empty() const {
  return json_schema.empty() && regex.empty() && grammar.empty() && tools.empty() &&
         tool_choice.name.empty() && tool_choice.mode != ToolChoice::Mode::required;
}

std::shared_ptr<const Grammar> compile(const Constraint& constraint, Compiler& compiler,
                                       const Tokenizer& tokenizer, int64_t vocabulary) {
  const ToolChoice& choice = constraint.tool_choice;
  std::string format = format_of_answer(constraint);
  if (constraint.is_chat) {
    format = text::reply_grammar(tokenizer, constraint.prompt,
                                 {constraint.tools, choice, std::move(format), ToolFormats()});
  } else if (choice.mode == ToolChoice::Mode::required || !choice.name.empty()) {
    refuse("'tool_choice' requires a call, but the prompt is not a chat");
  }
  if (format.empty()) return nullptr;
  return naming(option_of(constraint),
                [&] { return compiler.compile(tokenizer, vocabulary, format); });
}

}  // namespace lanewise::grammar
