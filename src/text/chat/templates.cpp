#include "text/chat/templates.h"

#include <algorithm>
#include <optional>

#include "base/fail.h"
#include "base/join.h"
#include "base/lasting.h"
#include "text/chat/reply_formats.h"
#include "text/chat/tools.h"
#include "text/chat/variables.h"
#include "text/jinja/syntax.h"
#include "text/unicode/characters.h"
#include "text/unicode/utf8.h"

namespace lanewise::text {
namespace {

size_t bytes_of(const std::vector<ChatMessage>& messages, const ChatOptions& options) {
  size_t bytes = options.tools.size() + options.variables.size();
  for (const auto& [role, content, members] : messages)
    bytes += role.size() + content.size() + members.size();
  return bytes;
}

/// A message may quote the template, which must not reach a terminal with its control codes.
std::string without_controls(std::string message) {
  static const auto& is_control = lasting(CharacterTest("Cc"));
  const std::string text = take_characters(message, true);
  std::string safe;
  for (size_t at = 0; at < text.size();) {
    const char32_t c = next_character(text, at);
    append_character(safe, is_control(c) ? ' ' : c);
  }
  return safe;
}

}  // namespace

struct ChatTemplates::Parsed {
  explicit Parsed(TemplateSource its_source) : source(std::move(its_source)) {
    try {
      if (source.text.size() > longest_template)
        fail(ErrorCode::unsupported, "it is past the limit of {} MiB", longest_template >> 20);
      check_utf8("it", source.text, ErrorCode::bad_format);
      program = jinja::parse(source.text);
    } catch (const Error& error) {
      fault = error;
    }
  }

  [[noreturn]] void fail_with(const Error& error) const {
    fail(error.code(), "the chat template of {}: {}", source.origin,
         without_controls(error.what()));
  }

  void expect_sound() const {
    if (fault) fail_with(*fault);
  }

  Prompt run(jinja::Dict variables) const {
    try {
      const jinja::Text text = jinja::run(program, std::move(variables));
      return {text.bytes(), text.authors()};
    } catch (const Error& error) {
      fail_with(error);
    }
  }

  TemplateSource source;
  jinja::Block program;
  std::optional<Error> fault;
};

ChatTemplates::ChatTemplates(const std::map<std::string, TemplateSource>& sources,
                             std::map<std::string, std::string> named_tokens)
    : named_tokens_(std::move(named_tokens)) {
  for (const auto& [name, source] : sources) {
    if (!source.text.empty()) templates_[name] = std::make_shared<const Parsed>(source);
  }
}

const TemplateSource* ChatTemplates::find(const std::string& name) const {
  return templates_.contains(name) ? &templates_.at(name)->source : nullptr;
}

std::string_view ChatTemplates::default_source() const {
  if (templates_.empty()) return "";
  const TemplateSource* source = find("default");
  return (source != nullptr ? *source : templates_.begin()->second->source).text;
}

std::string_view ChatTemplates::source(bool has_tools) const {
  const TemplateSource* for_tools = has_tools ? find("tool_use") : nullptr;
  return for_tools != nullptr ? for_tools->text : default_source();
}

ChatTemplates ChatTemplates::only(const TemplateSource& source) const {
  if (source.text.empty()) refuse("the chat template of {} is empty", source.origin);
  ChatTemplates lone({{"default", source}}, named_tokens_);
  lone.choose(false).expect_sound();
  return lone;
}

const ChatTemplates::Parsed& ChatTemplates::choose(bool has_tools) const {
  if (has_tools && templates_.contains("tool_use")) return *templates_.at("tool_use");
  if (templates_.contains("default")) return *templates_.at("default");
  if (templates_.empty())
    fail(ErrorCode::unsupported, "the model has no chat template; give it one, or a raw prompt");
  fail(ErrorCode::unsupported, "the model has no default chat template; choose one of {}",
       join(templates_, ", ", [](const auto& entry) { return entry.first; }));
}

Prompt ChatTemplates::render(const std::vector<ChatMessage>& messages, const ChatOptions& options,
                             Purpose purpose, std::vector<std::string>& marks) const {
  const Parsed& chosen = choose(!options.tools.empty());
  chosen.expect_sound();
  // Some templates look over the whole chat for each message, so the limits grow with both.
  const auto bytes = static_cast<int64_t>(bytes_of(messages, options));
  const int64_t steps = 10'000'000 + 20'000 * std::ssize(messages) + 20 * bytes;
  const int64_t memory = (int64_t{128} << 20) + 200 * bytes;
  const auto make_variables = [&] {
    ChatVariables variables(messages, options, named_tokens_);
    if (purpose == Purpose::whole) variables.expect_only_text();
    if (purpose == Purpose::marked) marks = variables.mark_messages();
    return variables;
  };

  {
    const jinja::Sandbox sandbox(steps, memory);
    const ChatVariables variables = make_variables();
    if (!variables.has_text_parts()) return chosen.run(variables.as_given());
    try {
      Prompt prompt = chosen.run(variables.as_given());
      if (purpose == Purpose::as_given || variables.has_parts_in(prompt.text)) return prompt;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
    }
  }
  const jinja::Sandbox sandbox(steps, memory);
  return chosen.run(make_variables().with_parts_joined());
}

Prompt ChatTemplates::render(const std::vector<ChatMessage>& messages,
                             const ChatOptions& options) const {
  std::vector<std::string> no_marks;
  return render(messages, options, Purpose::as_given, no_marks);
}

void ChatTemplates::expect_tools_in(const Prompt& prompt, const std::vector<ChatMessage>& messages,
                                    const ChatOptions& options) const {
  const std::vector<Tool> tools = read_tools(options.tools);
  if (tools.empty()) return;
  try {
    std::vector<std::string> no_marks;
    const ChatOptions without{.add_generation_prompt = options.add_generation_prompt,
                              .variables = options.variables};
    if (render(messages, without, Purpose::whole, no_marks).text != prompt.text) return;
  } catch (const Error&) {
    return;  // The template needs the tools.
  }
  if (call_format_of(source(true)) == nullptr)
    refuse("the chat template ignores 'tools', so the model would never see them");
  // DeepSeek's templates write calls, but leave it to the system message to describe the tools.
  for (const Tool& tool : tools) {
    const auto describes = [&](const ChatMessage& message) {
      return (message.role == "system" || message.role == "developer") &&
             (message.content.find(tool.name) != std::string::npos ||
              message.members.find(tool.name) != std::string::npos);
    };
    if (std::ranges::none_of(messages, describes)) {
      refuse("the chat template ignores 'tools', so a system message must describe '{:.80}'",
             tool.name);
    }
  }
}

Prompt ChatTemplates::render_whole(const std::vector<ChatMessage>& messages,
                                   const ChatOptions& options) const {
  std::vector<std::string> marks;
  Prompt prompt = render(messages, options, Purpose::whole, marks);
  expect_tools_in(prompt, messages, options);
  std::string marked;
  try {
    marked = render(messages, options, Purpose::marked, marks).text;
  } catch (const Error&) {
    return prompt;  // The template reads what the messages say, and a mark is not that.
  }
  size_t at = 0;
  for (size_t i = 0; i < marks.size(); ++i) {
    at = marked.find(marks[i], at);
    if (at == std::string::npos) at = marked.find(marks[i]);
    if (at != std::string::npos) continue;
    refuse("the chat template leaves out message {}, whose role is '{:.40}'", i, messages[i].role);
  }
  return prompt;
}

}  // namespace lanewise::text
