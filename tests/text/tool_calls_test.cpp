#include <array>
#include <ostream>
#include <tuple>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <lanewise/base/error.h>

#include "text/call_samples.h"
#include "text/tokenizer_parts.h"
#include "text/unicode/utf8.h"

namespace lanewise::text::samples {

void PrintTo(const Parsed& parsed, std::ostream* out) {
  *out << testing::PrintToString(std::tie(parsed.reasoning, parsed.content, parsed.calls));
}

namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Parsed parse(const Family& family, std::string_view reply, Markers markers = Markers::control,
             std::string_view its_tools = tools) {
  const Tokenizer tokenizer = tokenizer_of(family, markers);
  return joined(pieces_of(tokenizer, family.prompt, tokenizer.encode(reply), its_tools));
}

/// The reply in as few tokens as its added tokens and one cut allow, for each place of the cut.
void expect_at_every_cut(const Family& family, Markers markers, const std::string& reply,
                         const Parsed& expected) {
  const std::vector<Token> bytes = tokenizer_of(family, markers).encode(reply);
  for (size_t cut = 0; cut < bytes.size(); ++cut) {
    if (bytes[cut] < stop_token && is_continuation(static_cast<char>(bytes[cut]))) continue;
    std::vector<std::string> words;
    std::vector<Token> tokens;  // A word's place in `words` counts down from -1.
    for (size_t i = 0; i < bytes.size(); ++i) {
      if (bytes[i] >= stop_token) {
        tokens.push_back(bytes[i]);
        continue;
      }
      if (i == 0 || i == cut || tokens.back() >= 0) {
        words.emplace_back();
        tokens.push_back(-static_cast<Token>(words.size()));
      }
      words.back() += static_cast<char>(bytes[i]);
    }
    const Tokenizer tokenizer = tokenizer_of(family, markers, words);
    for (Token& token : tokens) {
      if (token < 0) token = static_cast<Token>(tokenizer.size() - words.size()) - token - 1;
    }
    ASSERT_EQ(joined(pieces_of(tokenizer, family.prompt, tokens, tools)), expected) << cut;
  }
}

Parsed calls_of(const Family& family) {
  Parsed parsed{.calls = {{"find", std::string(arguments)}, {"find_time", "{}"}}};
  parsed.calls.resize(family.calls);
  return parsed;
}

class EachFormat : public testing::TestWithParam<Family> {};

INSTANTIATE_TEST_SUITE_P(ToolCalls, EachFormat, testing::ValuesIn(families()),
                         [](const auto& test) { return std::string(test.param.name); });

TEST_P(EachFormat, GivesTheSameWhereverTheTokensAreCut) {
  const Family& family = GetParam();
  const bool is_harmony = family.name == "harmony";
  const std::string reply =
      (is_harmony ? "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
                  : "<think>\nHm.</think>\n\nA < b.\n\n") +
      family.reply + "\n";
  Parsed expected = calls_of(family);
  expected.reasoning = "Hm.";
  expected.content = is_harmony ? "" : "A < b.";
  for (const Markers markers : marker_kinds(family)) {
    EXPECT_EQ(parse(family, family.reply, markers), calls_of(family));
    EXPECT_EQ(parse(family, reply, markers), expected);
    expect_at_every_cut(family, markers, reply, expected);
  }
}

TEST_P(EachFormat, GivesTheStartOfTheCallsIfTheReplyIsCutShort) {
  const Family& family = GetParam();
  const Tokenizer tokenizer = tokenizer_of(family, Markers::control);
  const std::vector<Token> tokens = tokenizer.encode(family.reply);
  const Parsed whole = calls_of(family);
  for (size_t count = 0; count < tokens.size(); ++count) {
    if (tokens[count] < stop_token && is_continuation(static_cast<char>(tokens[count]))) continue;
    const Parsed cut =
        joined(pieces_of(tokenizer, family.prompt, std::span(tokens).first(count), tools));
    for (size_t i = 0; i < cut.calls.size(); ++i) {
      EXPECT_EQ(cut.calls[i].first, whole.calls[i].first);
      EXPECT_THAT(whole.calls[i].second, testing::StartsWith(cut.calls[i].second));
      EXPECT_EQ(cut.content, "");
    }
  }
}

TEST_P(EachFormat, StreamsALongString) {
  const Family& family = GetParam();
  std::string reply = family.reply;
  reply.insert(reply.find("00501"), 5000, 'x');
  const Tokenizer tokenizer = tokenizer_of(family, Markers::control);
  const std::vector<TextPiece> pieces =
      pieces_of(tokenizer, family.prompt, tokenizer.encode(reply), tools);
  EXPECT_EQ(joined(pieces).calls.at(0).second.size(), arguments.size() + 5000);
  for (const TextPiece& piece : pieces) {
    for (const ToolCallPiece& call : piece.calls) ASSERT_LT(call.arguments.size(), 16);
  }
}

TEST_P(EachFormat, LeavesACallOfAnUnknownToolAsItIsWithoutTools) {
  const Family& family = GetParam();
  for (const Markers markers : marker_kinds(family)) {
    const Parsed plain = parse(family, family.reply, markers, "");
    EXPECT_THAT(plain.content + plain.reasoning, HasSubstr("00501"));
    EXPECT_EQ(parse(family, family.reply, markers, R"([{"name": "other"}])"), plain);
  }
}

TEST_P(EachFormat, KeepsACallWithinReasoningAsReasoning) {
  const Family& family = GetParam();
  const bool is_harmony = family.name == "harmony";
  const std::string quoted = is_harmony ? "to=functions.find {}" : family.reply;
  const std::string reply =
      is_harmony ? "<|channel|>analysis<|message|>" + quoted : "<think>" + quoted + "</think>";
  EXPECT_EQ(parse(family, reply, Markers::added), Parsed{.reasoning = quoted});
}

TEST(ToolCalls, AreReadInTheOtherWaysThatModelsWriteThem) {
  const std::vector<std::pair<std::string_view, std::string_view>> replies = {
      {"hermes", R"(<tool_call>{"arguments":{"days":1},"name":"find"}</tool_call>)"},
      {"hermes", R"(<tool_call> { "name" : "find", "arguments": "{\"days\": 1}" })"},
      {"hermes", R"(<tool_call>{"name": "find", "arguments": {'days': 1,}</tool_call>)"},
      {"hermes", R"(<tool_call>{"name": "find", "arguments": {"days": 1</tool_call>)"},
      {"llama", R"( {"type": "function", "name": "find", "parameters": {"days": 1}})"},
      {"mistral_list", R"([TOOL_CALLS] [{"name": "find", "arguments": {"days": 1}, "id": "a"}])"},
      {"mistral_ids", R"([TOOL_CALLS]find[ARGS]{"days": 1})"},
      {"mistral_args", R"([TOOL_CALLS]find[CALL_ID]a[ARGS]{"days": 1})"},
      {"qwen_xml", "<function=find><parameter=days>1</parameter></function></tool_call>"},
      {"qwen_xml", "<tool_call><function=find><parameter=days>1</parameter></tool_call>"},
      {"gemma", R"(<|tool_call>call:find{<|"|>days<|"|>: 1}<tool_call|>)"},
      {"harmony", R"( to=functions.find<|channel|>commentary json<|message|>{"days":1})"},
      {"harmony", R"(<|channel|>analysis to=functions.find<|constrain|>json<|message|>{"days":1})"},
      {"harmony", R"(<|channel|>commentary to=functions.find<|message|>{"days":1,<|end|>)"}};
  for (const auto& [name, reply] : replies) {
    EXPECT_EQ(parse(family(name), reply), (Parsed{.calls = {{"find", R"({"days":1})"}}})) << reply;
  }
}

TEST(ToolCalls, LoseNoTextThatIsNoCall) {
  const std::vector<std::pair<std::string_view, std::string>> replies = {
      {"hermes", " Write <tool_call> and then JSON. \n"},
      {"hermes", "<tool_call>\n{\"name\": \"fin"},
      {"hermes", R"(<tool_call>{"name": "find", "arguments": 3}</tool_call>)"},
      {"hermes", R"(<tool_call>{"arguments": {"a": ")" + std::string(100, 'x') + R"("}} é)"},
      {"llama", R"({"name": "find", "age": 3})"},
      {"llama", R"({"name": "find"})"},
      {"llama", R"(Send {"name": "find", "parameters": {}} for that.)"},
      {"glm_47", "The <tool_call>find tag."},
      {"deepseek_v4", "a <｜b <"},
      {"mistral_args", "[1] [TOOL_CALLS]find[ARGS] is how."}};
  for (const auto& [name, reply] : replies) {
    expect_at_every_cut(family(name), Markers::spelled, reply, {.content = reply});
    EXPECT_EQ(parse(family(name), reply, Markers::added), Parsed{.content = reply});
  }
  EXPECT_EQ(parse(family("llama"), "<|python_tag|>print(1)"), Parsed{.content = "print(1)"});
}

TEST(ToolCalls, MayStandAmidText) {
  EXPECT_EQ(parse(family("hermes"), R"(<<tool_call><tool_call>{"name": "find"}</tool_call> Done. )",
                  Markers::spelled),
            (Parsed{.content = "<<tool_call>Done. ", .calls = {{"find", "{}"}}}));
}

TEST(ToolCalls, HaveValidJsonWhateverTheModelWrites) {
  const std::vector<std::array<std::string_view, 3>> cases = {
      {R"({"a": "\u00e9\ud83d\ude00\/\u0001"})", R"({"a":"é😀/\u0001"})", ""},
      {R"({"a": "\ud83d \ude00\ud83d\n"})", R"({"a":"� ��\n"})", ""},
      {"{\"a\": \"\\d\t\\u12\"}", R"({"a":"\\d\t\\u12"})", ""},
      {R"({a b : [True, None, -1.5e3, 007, 'it\'s "x"',],})",
       R"({"a b":[true,null,-1.5e3,"007","it's \"x\""]})", ""},
      {R"({"a": "[TOOL_CALLS]}"})", R"({"a":"[TOOL_CALLS]}"})", ""},
      {R"({"a": [{"b": 1, "c" oops)", R"({"a":[{"b":1}]})", R"("c" oops)"}};
  for (const auto& [written, json, content] : cases) {
    const Parsed parsed =
        parse(family("mistral_args"), fmt::format("[TOOL_CALLS]find[ARGS]{}", written));
    EXPECT_EQ(parsed.calls.at(0).second, json);
    EXPECT_EQ(parsed.content, content);
  }
}

TEST(ToolCalls, AreTypedByTheSchema) {
  const std::vector<std::array<std::string_view, 3>> cases = {
      {R"({"type": "string"})", "00501", R"("00501")"},
      {R"({"type": "string"})", "true", R"("true")"},
      {R"({"type": "string"})", "", R"("")"},
      {R"({"type": "string"})", "\n  a </p>\n", R"("\n  a </p>\n")"},
      {R"({"type": "integer"})", " 30 ", "30"},
      {R"({"type": "integer"})", "many", R"("many")"},
      {R"({"type": "boolean"})", "True", "true"},
      {R"({"type": ["string", "null"]})", "null", "null"},
      {R"({"type": ["string", "null"]})", "now", R"("now")"},
      {R"({"type": ["string", "null"]})", "30", R"("30")"},
      {R"({"type": ["string", "integer"]})", "1.5", R"("1.5")"},
      {R"({"anyOf": [{"$ref": "#/$defs/a~1b"}, {"type": "null"}]})", "30", R"("30")"},
      {R"({"oneOf": [{"type": "string"}, {"type": "number"}]})", "00501", R"("00501")"},
      {R"({"allOf": [{"$ref": "#/$defs/loop"}]})", "30", R"("30")"},
      {R"({"enum": ["1", "2"]})", " 1\n", R"("1")"},
      {R"({"pattern": "^[0-9]+$"})", "12", R"("12")"},
      {R"({"const": 1})", "1", "1"},
      {R"({"type": "array"})", R"(['</parameter>', {"a": None}])",
       R"(["</parameter>",{"a":null}])"},
      {"{}", "[1]", "[1]"},
      {"{}", "[1] x", R"("[1] x")"},
      {R"({"$ref": "#/nowhere"})", "1e3", "1e3"}};
  for (const auto& [schema, text, json] : cases) {
    const std::string tool = fmt::format(
        R"([{{"name": "f", "parameters": {{"$ref": "#/$defs/root", "$defs": {{
          "root": {{"properties": {{"p": {}}}}}, "a/b": {{"type": "string"}},
          "loop": {{"anyOf": [{{"$ref": "#/$defs/loop"}}, {{"type": "string"}}]}}}}}}}}])",
        schema);
    const std::string reply =
        fmt::format("<function=f>\n<parameter=p>\n{}\n</parameter>\n</function>", text);
    EXPECT_EQ(parse(family("qwen_xml"), reply, Markers::added, tool),
              (Parsed{.calls = {{"f", fmt::format(R"({{"p":{}}})", json)}}}))
        << schema;
  }
}

// Work that grew with the square of the length would not end within the test's time limit.
TEST(ToolCalls, AreLookedForInLongRunsOfFalseStarts) {
  for (const std::string_view part : {"<", " ", R"(<tool_call>{"a":[)", "<tool_call> "}) {
    std::string reply = "<tool_call>";
    while (reply.size() < 200'000) reply += part;
    EXPECT_TRUE(parse(family("hermes"), reply, Markers::added) == Parsed{.content = reply}) << part;
  }
}

TEST(ToolCalls, LeaveEachTokenOfReasoningMarked) {
  const Tokenizer tokenizer = tokenizer_of(family("hermes"), Markers::control);
  std::string marks;
  for (const TextPiece& piece :
       pieces_of(tokenizer, "Hi", tokenizer.encode("<think>\né<<tool_call></think>a"), tools))
    marks += piece.is_reasoning ? 'r' : '-';
  EXPECT_EQ(marks, "rrrrrrr--");
}

TEST(Tools, MustBeAListOfObjects) {
  const Tokenizer tokenizer = tokenizer_of(family("hermes"), Markers::added);
  for (const char* wrong : {"{}", "[1]", "[{"}) {
    EXPECT_THAT([&] { TextStream::of_reply(tokenizer, {}, wrong); },
                ThrowsMessage<Error>(HasSubstr("'tools'")));
  }
}

TEST(Tools, AreRefusedForAReplyIfTheTemplateIgnoresThem) {
  const auto with_template = [](const std::string& source) {
    const Tokenizer tokenizer = tokenizer_of(family("hermes"), Markers::added);
    return with_templates(tokenizer, tokenizer.parts().templates.only({"the test", source}));
  };
  const std::string source = "{% for m in messages %}{{ m.content }}{% endfor %}";
  const ChatOptions options{.tools = std::string(tools)};
  const std::vector<ChatMessage> chat = {{"user", "find_time"}};
  const Tokenizer plain = with_template(source);
  EXPECT_EQ(plain.render_chat(chat, options), "find_time");
  EXPECT_EQ(prompt_to_answer(plain, chat, {.tools = "[]"}), plain.encode("find_time"));
  EXPECT_THAT([&] { prompt_to_answer(plain, chat, options); },
              ThrowsMessage<Error>(HasSubstr("ignores 'tools'")));

  const Tokenizer calling = with_template(source + "{# <tool_call> #}");
  EXPECT_THAT([&] { prompt_to_answer(calling, chat, options); },
              ThrowsMessage<Error>(HasSubstr("a system message must describe 'find'")));
  EXPECT_EQ(prompt_to_answer(calling, {{"system", "find_time"}}, options),
            calling.encode("find_time"));
}

}  // namespace
}  // namespace lanewise::text::samples
