#include <random>
#include <regex>

#include <gmock/gmock.h>

#include "grammar/constraints.h"
#include "support/threads.h"

namespace lanewise::grammar {
namespace {

using Matchers = Constraints;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

TEST_F(Matchers, AllowStopTokensOnlyAtTheEndAndRollBack) {
  Matcher matcher(compiled({.regex = "x[yz]z?"}), std::vector<Token>{end_token, 'z', 999}, false);
  ASSERT_TRUE(matcher.accept('x'));
  EXPECT_FALSE(matcher.accept(end_token));
  EXPECT_THAT(allowed_by(matcher), ElementsAre('y'));
  ASSERT_TRUE(matcher.accept('y'));
  EXPECT_THAT(allowed_by(matcher), ElementsAre('z', end_token));
  matcher.roll_back(2);
  EXPECT_THAT(allowed_by(matcher), ElementsAre('x'));
}

TEST_F(Matchers, MatchNoControlOrMissingTokenAsText) {
  Matcher matcher = matcher_of({.regex = R"([\s\S]+)"});
  for (const Token token : allowed_by(matcher))
    EXPECT_TRUE(token < end_token || (token > end_think_token && token < tokenizer->size()));
  EXPECT_TRUE(takes(matcher, "<think>"));
}

TEST_F(Matchers, LeaveReasoningFreeUntilItsClosingToken) {
  const std::vector<Token> prompt{'?', think_token};
  Matcher matcher = matcher_of({.regex = "x", .is_chat = true, .prompt = prompt});
  ASSERT_TRUE(takes(matcher, "any text"));
  EXPECT_THAT(allowed_by(matcher), Not(Contains(end_token)));
  ASSERT_TRUE(matcher.accept(end_think_token));
  EXPECT_THAT(allowed_by(matcher), ElementsAre('\n', 'x'));
}

TEST_F(Matchers, AllowOnlyValidUtf8) {
  for (const Constraint& any : {Constraint{.regex = ".*"}, {.grammar = "root ::= .*"}}) {
    EXPECT_TRUE(matches(any, "é\u0800\ud7ff\U00010000\U0010ffff"));
    for (const char* bad :
         {"\x80", "\xc0", "\xe0\x9f", "\xed\xa0", "\xf0\x8f", "\xf4\x90", "\xf5"}) {
      Matcher matcher = matcher_of(any);
      EXPECT_FALSE(takes(matcher, bad));
    }
  }
}

TEST_F(Matchers, KnowThatATextLosesItsFirstSpace) {
  Matcher opening = matcher_of({.regex = "a a"}, true);
  Matcher continuing = matcher_of({.regex = "a a"}, false);
  const Token word = *tokenizer->find("▁a");
  EXPECT_THAT(allowed_by(continuing), ElementsAre('a'));
  EXPECT_THAT(allowed_by(opening), ElementsAre(' ', 'a', word));
  EXPECT_TRUE(opening.accept(word) && opening.accept(word) && opening.is_complete());
}

std::string random_regex(std::mt19937& random, int depth = 0) {
  const std::vector<std::string> atoms{"a",    "b",      ".",   "\\d",  "\\W", "[a-c]",
                                       "[^a]", "[\\^b]", "\\.", "[-a]", "\"",  "\\\\"};
  const std::vector<std::string> repeats{"", "", "", "?", "+", "{2}", "{0,2}", "{0}", "*?"};
  std::string regex;
  for (auto count = 1 + random() % 3; count > 0; --count) {
    if (depth < 2 && random() % 4 == 0) {
      regex += "(" + random_regex(random, depth + 1);
      regex += "|" + random_regex(random, depth + 1) + ")" + repeats[random() % 4];
    } else {
      regex += atoms[random() % atoms.size()];
      regex += repeats[random() % repeats.size()];
    }
  }
  return regex;
}

TEST_F(Matchers, AgreeWithTheStandardLibrarysRegex) {
  constexpr std::string_view letters = "aabbc1.^-\"\\";
  std::mt19937 random(1);
  int agreed_on_match = 0;
  for (int round = 0; round < 200; ++round) {
    const std::string regex = random_regex(random);
    const std::regex reference(regex);
    for (int i = 0; i < 30; ++i) {
      std::string text;
      for (auto size = random() % 5; size > 0; --size) text += letters[random() % letters.size()];
      const bool expected = std::regex_match(text, reference);
      ASSERT_EQ(matches({.regex = regex}, text), expected) << regex << " on " << text;
      agreed_on_match += expected;
    }
  }
  EXPECT_GT(agreed_on_match, 200);
}

TEST_F(Matchers, KeepRepeatedAlternativesApart) {
  EXPECT_TRUE(matches({.regex = "(xa+|yb+){2,}"}, "xaybbxaa"));
  EXPECT_TRUE(matches({.regex = "a?|a{0,2}"}, "aa"));
  EXPECT_FALSE(matches({.regex = "a?|a{0,2}"}, "aaa"));
  for (const char* text : {"xa", "xayba", "xaxab", "ybxab", "ybyba"})
    EXPECT_FALSE(matches({.regex = "(xa+|yb+){2,}"}, text)) << text;
}

TEST_F(Matchers, ReadGbnf) {
  const Constraint list{.grammar =
                            "# A \"list.\nroot ::= Token (\n \",\" Token\n)* \".\"\n"
                            "Token ::= digit[.x] | \"<\" . \">\"\ndigit ::= [0-9]"};
  EXPECT_TRUE(matches(list, "1x,<é>,2.."));
  EXPECT_FALSE(matches(list, "1y."));
}

TEST_F(Matchers, AreRefusedWithTheOptionsNameAndPrintNothing) {
  testing::internal::CaptureStderr();
  for (const auto& [regex, message] :
       std::vector<std::pair<std::string, std::string>>{{"(a", "no closing ')'"},
                                                        {"a(?!b)", "lookahead"},
                                                        {"(a)\\1", "backreference"},
                                                        {"a^b", "anchor"},
                                                        {"\\bx", "word boundary"},
                                                        {"(?i)a", "flag"},
                                                        {"a{3,2}", "order"},
                                                        {"a{99999999999}", "above 100000"},
                                                        {"((a{99}){99}){99}", "unrolled"},
                                                        {repeated("(", 9000), "nested"},
                                                        {repeated("a", 20'000), "bytes"},
                                                        {"\xff", "UTF-8"}})
    EXPECT_THAT(refusal_of({.regex = regex}), AllOf(StartsWith("'regex'"), HasSubstr(message)));
  for (const auto& [grammar, message] : std::vector<std::pair<std::string, std::string>>{
           {"root ::= other", "\"other\" is not defined"},
           {"start ::= \"a\"", "root"},
           {"root ::= " + repeated("(", 9000), "Nest"},
           {repeated(" ", 200'000), "bytes"},
           {"root ::= " + repeated("[a]{99}", 300), "repeat counts"}})
    EXPECT_THAT(refusal_of({.grammar = grammar}),
                AllOf(StartsWith("'grammar'"), HasSubstr(message)));
  EXPECT_THAT(refusal_of({.json_schema = "{}", .regex = "a"}), HasSubstr("only one"));
  EXPECT_THAT(refusal_of({.tool_choice = {.name = "f"}}), StartsWith("'tool_choice'"));
  EXPECT_FALSE(matcher_of({.regex = "a"}).accept(padded_vocabulary - 1));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), IsEmpty());
}

TEST_F(Matchers, GiveUpOnAGrammarThatIsTooAmbiguous) {
  tokenizer = small_tokenizer(repeated("a", 20'000));
  const auto use = [&] {
    Matcher matcher = matcher_of({.grammar = "root ::= root root | ."});
    takes(matcher, "aa");
  };
  EXPECT_THAT(use, testing::ThrowsMessage<Error>(HasSubstr("too ambiguous")));
}

TEST_F(Matchers, ShareTheLatestGrammarsAcrossThreads) {
  const auto first = compiled({.regex = "first"});
  on_eight_threads([&](int /*thread*/) {
    for (int i = 0; i < 100; ++i) {
      EXPECT_TRUE(matches({.regex = std::to_string(i)}, std::to_string(i)));
      EXPECT_THAT(refusal_of({.grammar = "root ::= x"}), HasSubstr("not defined"));
    }
  });
  EXPECT_EQ(compiled({.regex = "first"}), first);
  for (int i = 100; i < 300; ++i) compiled({.regex = std::to_string(i)});
  EXPECT_EQ(first.use_count(), 1);
}

}  // namespace
}  // namespace lanewise::grammar
