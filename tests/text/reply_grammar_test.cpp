#include <array>
#include <memory>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <lanewise/base/error.h>

#include "grammar/constraint.h"
#include "text/call_samples.h"
#include "text/unicode/utf8.h"

namespace lanewise::text::samples {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::ThrowsMessage;
using Mode = ToolChoice::Mode;

constexpr std::string_view digits = "[0-9]{3}";

std::string strict_tools() {
  std::string json(tools);
  return json.insert(json.find(R"("name": "find")"), R"("strict": true, )");
}

using Rules = grammar::Constraint;

Rules rules_of(std::string_view its_tools, ToolChoice choice, std::string_view regex = "") {
  return {.regex = regex, .tool_choice = std::move(choice), .tools = its_tools, .is_chat = true};
}

std::shared_ptr<const grammar::Grammar> grammar_of(const Tokenizer& tokenizer, Rules rules,
                                                   std::string_view prompt = "Hi") {
  const std::vector<Token> tokens = tokenizer.encode(prompt);
  rules.prompt = tokens;
  grammar::Compiler compiler;
  return grammar::compile(rules, compiler, tokenizer, tokenizer.size());
}

bool has_structured_output() {
  try {
    return grammar_of(tokenizer_of({}, Markers::added), rules_of("", {}, digits)) != nullptr;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    return false;
  }
}

/// The replies that some rules allow.
class Replies {
 public:
  Replies(const Family& family, Markers markers, const Rules& rules, std::string_view opening = "")
      : tokenizer_(tokenizer_of(family, markers)),
        prompt_(std::string(family.prompt).append(opening)),
        tools_(rules.tools),
        grammar_(grammar_of(tokenizer_, rules, prompt_)),
        phrases_(family.markers) {
    phrases_.insert(phrases_.end(),
                    {family.reply, "<think>", "</think>", "\"", "\n", "</parameter>",
                     "</｜DSML｜parameter>", R"({"name": "find", "parameters": {}})"});
  }

  bool has(std::string_view reply) const {
    grammar::Matcher matcher = start();
    const auto accepts = [&](Token token) { return matcher.accept(token); };
    return std::ranges::all_of(tokenizer_.encode(reply), accepts) && matcher.is_complete();
  }

  /// A random walk through the masks. It often tries markup, which chance alone would never spell.
  std::vector<Token> draw(std::mt19937& random) const {
    grammar::Matcher matcher = start();
    std::vector<int32_t> mask(grammar::mask_words(tokenizer_.size()));
    const auto is_allowed = [&](Token token) { return (mask[token / 32] >> token % 32 & 1) != 0; };
    std::vector<Token> reply;
    std::vector<Token> wanted;  // The next is at the back.
    while (true) {
      matcher.fill(mask);
      if (wanted.empty() && random() % 2 == 0) {
        wanted = tokenizer_.encode(phrases_[random() % phrases_.size()]);
        std::ranges::reverse(wanted);
      }
      if (wanted.empty() || !is_allowed(wanted.back())) {
        std::vector<Token> allowed;
        for (Token token = 0; token < tokenizer_.size(); ++token) {
          if (is_allowed(token)) allowed.push_back(token);
        }
        const bool stops = is_allowed(stop_token) && random() % 6 == 0;
        wanted = {stops ? stop_token : allowed.at(random() % std::max<size_t>(allowed.size(), 1))};
      }
      if (wanted.back() == stop_token) return reply;
      if (!matcher.accept(wanted.back())) throw std::logic_error("the mask allowed too much");
      reply.push_back(wanted.back());
      wanted.pop_back();
    }
  }

  Parsed parse(const std::vector<Token>& reply) const {
    return joined(pieces_of(tokenizer_, prompt_, reply, tools_));
  }
  std::string text_of(const std::vector<Token>& reply) const { return tokenizer_.decode(reply); }

 private:
  grammar::Matcher start() const { return {grammar_, std::array{stop_token}, false}; }

  Tokenizer tokenizer_;
  std::string prompt_;
  std::string tools_;
  std::shared_ptr<const grammar::Grammar> grammar_;
  std::vector<std::string> phrases_;
};

void expect_obeyed(const Rules& rules, const Parsed& reply) {
  const ToolChoice& choice = rules.tool_choice;
  const bool must_call = choice.mode == Mode::required || !choice.name.empty();
  const size_t most = choice.mode == Mode::none                ? 0
                      : choice.parallel && choice.name.empty() ? SIZE_MAX
                                                               : 1;
  EXPECT_GE(reply.calls.size(), must_call ? 1 : 0);
  EXPECT_LE(reply.calls.size(), most);
  if (must_call || !rules.regex.empty()) {
    EXPECT_THAT(reply.content, MatchesRegex(reply.calls.empty() ? "[0-9]{3}" : "()"));
  }
  for (const auto& [name, json] : reply.calls) {
    EXPECT_EQ(name, choice.name.empty() ? name : choice.name);
    EXPECT_THAT(json, MatchesRegex(name == "find_time"
                                       ? R"(\{\})"
                                       : R"(\{"zip":"([^"\]|\\.)*","days":(null|[0-9]{1,2}))"
                                         R"((,"unit":"[CF]")?)"
                                         R"((,"flags":\[((true|false)(,(true|false))?)?\])?\})"));
  }
}

class EachGrammar : public testing::TestWithParam<Family> {
  void SetUp() override {
    if (!has_structured_output()) GTEST_SKIP() << "the build has no structured output";
  }
};

INSTANTIATE_TEST_SUITE_P(ReplyGrammar, EachGrammar, testing::ValuesIn(families()),
                         [](const auto& test) { return std::string(test.param.name); });

TEST_P(EachGrammar, AllowsTheModelsOwnWayToCall) {
  const Family& family = GetParam();
  const std::string strict = strict_tools();
  for (const Markers markers : marker_kinds(family)) {
    const auto allows = [&](const Rules& rules) {
      return Replies(family, markers, rules).has(family.reply);
    };
    EXPECT_TRUE(allows(rules_of(tools, {.mode = Mode::required})));
    EXPECT_TRUE(allows(rules_of(strict, {})));
    EXPECT_TRUE(allows(rules_of(tools, {}, digits)));
    EXPECT_FALSE(allows(rules_of(tools, {.mode = Mode::none})));
    EXPECT_FALSE(allows(rules_of(tools, {.name = "find_time"})));
    EXPECT_EQ(allows(rules_of(strict, {.parallel = false})), family.calls == 1);
  }
}

TEST_P(EachGrammar, AllowsOnlyRepliesThatParseAsTheRulesSay) {
  const Family& family = GetParam();
  const std::string strict = strict_tools();
  std::mt19937 random(1);
  size_t calls = 0;
  for (const Markers markers : marker_kinds(family)) {
    for (const Rules& rules :
         {rules_of(tools, {.mode = Mode::required}), rules_of(tools, {.name = "find"}),
          rules_of(tools, {.mode = Mode::none}), rules_of(strict, {}),
          rules_of(strict, {.parallel = false}), rules_of(tools, {}, digits)}) {
      const Replies replies(family, markers, rules);
      for (int i = 0; i < 10 && !HasFailure(); ++i) {
        const std::vector<Token> reply = replies.draw(random);
        SCOPED_TRACE(replies.text_of(reply));
        const Parsed parsed = replies.parse(reply);
        expect_obeyed(rules, parsed);
        calls += parsed.calls.size();
      }
    }
  }
  EXPECT_GT(calls, 40);
}

TEST_P(EachGrammar, AllowsOnlyArgumentsThatMatchTheirSchema) {
  constexpr std::string_view two_tools = R"([
    {"name": "open", "parameters": {"type": "object", "additionalProperties": true}},
    {"name": "bound", "strict": true, "parameters": {
      "required": ["short", "code", "maybe", "inner", "any"], "properties": {
        "short": {"type": "string", "minLength": 2, "maxLength": 4},
        "code": {"type": "string", "pattern": "^[0-9]{2}$"},
        "maybe": {"type": ["string", "null"]},
        "inner": {"properties": {"text": {"type": "string"}}, "required": ["text"]},
        "any": {}}}}])";
  std::mt19937 random(2);
  for (const char* name : {"open", "bound"}) {
    const Replies replies(GetParam(), Markers::control, rules_of(two_tools, {.name = name}));
    for (int i = 0; i < 10 && !HasFailure(); ++i) {
      const std::vector<Token> reply = replies.draw(random);
      SCOPED_TRACE(replies.text_of(reply));
      const Parsed parsed = replies.parse(reply);
      ASSERT_EQ(parsed.calls.size(), 1);
      EXPECT_EQ(parsed.content, "");
      if (parsed.calls[0].first == "open") continue;
      const auto json = nlohmann::json::parse(parsed.calls[0].second);
      EXPECT_THAT(count_characters(json.at("short").get<std::string>()), testing::AnyOf(2, 3, 4));
      EXPECT_THAT(json.at("code").get<std::string>(), MatchesRegex("[0-9]{2}"));
      EXPECT_TRUE(json.at("maybe").is_string() || json.at("maybe").is_null());
      EXPECT_TRUE(json.at("inner").at("text").is_string());
      EXPECT_EQ(json.size(), 5);
    }
  }
}

TEST(ReplyGrammar, LeavesTheReasoningFree) {
  const Family hermes = family("hermes");
  if (!has_structured_output()) GTEST_SKIP() << "the build has no structured output";
  const Rules rules = rules_of("", {}, digits);
  for (const Markers markers : marker_kinds(hermes)) {
    const Replies may_think(hermes, markers, rules);
    EXPECT_TRUE(may_think.has("123"));
    EXPECT_TRUE(may_think.has("<think>\nHm {</think>\n\n123"));
    EXPECT_FALSE(may_think.has("<think>123"));
    const Replies thinks(hermes, markers, rules, "<think>\n");
    EXPECT_TRUE(thinks.has("Hm</think>123"));
    EXPECT_FALSE(thinks.has("123"));
    const Replies answers(hermes, markers, rules, "<think></think>\n");
    EXPECT_TRUE(answers.has("123"));
    EXPECT_FALSE(answers.has("<think>Hm</think>123"));
  }
  const Replies harmony(family("harmony"), Markers::control, rules);
  EXPECT_TRUE(harmony.has(
      "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>123"));
  EXPECT_FALSE(harmony.has("<|channel|>analysis<|message|>123"));
}

TEST(ReplyGrammar, IsEmptyIfNothingIsEnforced) {
  const Tokenizer tokenizer = tokenizer_of(family("hermes"), Markers::added);
  EXPECT_EQ(grammar_of(tokenizer, rules_of(tools, {})), nullptr);
  EXPECT_EQ(grammar_of(tokenizer, rules_of("", {.mode = Mode::none, .parallel = false})), nullptr);
  const Tokenizer plain = tokenizer_of({.name = "plain"}, Markers::added);
  EXPECT_EQ(grammar_of(plain, rules_of(tools, {.mode = Mode::none})), nullptr);
}

TEST(ReplyGrammar, RefusesAChoiceThatCannotBeMet) {
  const auto expect_refused = [](const Family& family, const Rules& rules, const char* words) {
    EXPECT_THAT([&] { grammar_of(tokenizer_of(family, Markers::added), rules); },
                ThrowsMessage<Error>(HasSubstr(words)));
  };
  const Family hermes = family("hermes");
  const ToolChoice required{.mode = Mode::required};
  expect_refused(hermes, rules_of("", required), "there are no tools");
  expect_refused(hermes, rules_of(tools, {.name = "lose"}), "'lose', which is not among");
  expect_refused(hermes, rules_of(tools, {.mode = Mode::none, .name = "find"}), "both");
  expect_refused(hermes, rules_of(R"([{"name": "a b"}])", required), "no blank");
  expect_refused(hermes, rules_of(R"([{"name": "f", "parameters": {"type": "array"}}])", required),
                 "must be an object");
  expect_refused({.name = "plain"}, rules_of(tools, required), "no known format");
  expect_refused({.name = "plain"}, rules_of(strict_tools(), {}), "a strict tool cannot");
}

}  // namespace
}  // namespace lanewise::text::samples
