#include "grammar/backend.h"

#include "base/fail.h"

#ifdef LANEWISE_GRAMMAR

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <map>
#include <stdexcept>
#include <unordered_set>
#include <vector>

// The first two are private to xgrammar, whose version is pinned.
#include <compiled_grammar_impl.h>
#include <grammar_builder.h>
#include <xgrammar/xgrammar.h>

#include "base/exit_delay.h"
#include "base/thread.h"
#include "grammar/time_limit.h"
#include "text/chat/reply_grammar.h"
#include "text/tokenizer_parts.h"
#include "text/unicode/utf8.h"

namespace xgrammar {

// NOLINTBEGIN(readability-identifier-naming)
void LogFatalImpl(const std::string& /*file*/, int /*lineno*/, const std::string& message) {
  throw std::runtime_error(message);
}

/// It warns of what it ignores in a schema or a pattern, which those that reach it never have.
void LogMessageImpl(const std::string& /*file*/, int /*lineno*/, int /*level*/,
                    const std::string& /*message*/) {}
// NOLINTEND(readability-identifier-naming)

}  // namespace xgrammar

namespace lanewise::grammar {

struct TokenTable::State {
  int64_t vocabulary;
  xgrammar::TokenizerInfo tokens;
  xgrammar::GrammarCompiler compiler;
  std::map<Token, std::string> openings;  ///< The bytes that differ at the start of a text.
  /// The tokens that go on with a character of UTF-8.
  std::vector<Token> continuations;
};

struct Grammar {
  std::shared_ptr<const TokenTable::State> table;
  xgrammar::CompiledGrammar compiled;
  std::vector<bool> may_open;  ///< For each of the table's openings.
};

namespace {

/// xgrammar never accepts a token without bytes. So a control token's start with this one, which
/// no UTF-8 has.
constexpr std::string_view control_mark = "\xff";

/// For the work on one token. Every sequence of a step waits for it.
constexpr double most_seconds_at_once = 1;

/// xgrammar's ranges of characters admit overlong forms and surrogates, which these pairs start.
bool is_bad_pair(char lead, char next) {
  const auto second = static_cast<uint8_t>(next);
  return (lead == '\xe0' && second < 0xa0) || (lead == '\xed' && second >= 0xa0) ||
         (lead == '\xf0' && second < 0x90) || (lead == '\xf4' && second >= 0x90);
}

bool may_be_in_utf8(std::string_view bytes) {
  const auto is_unused = [](uint8_t byte) { return byte == 0xc0 || byte == 0xc1 || byte > 0xf4; };
  return std::ranges::none_of(bytes, is_unused) &&
         std::ranges::adjacent_find(bytes, is_bad_pair) == bytes.end();
}

/// For a rule of the trie that keeps an object's further keys from being its declared ones. The
/// branches that go on with a backslash could spell such a key after all, and are dropped.
void ban_escapes(xgrammar::Grammar& grammar, int32_t rule) {
  using Type = xgrammar::GrammarBuilder::GrammarExprType;
  const auto is_escape = [&](int32_t id) {
    const auto branch = grammar->GetGrammarExpr(id);
    if (branch.type != Type::kSequence || branch.size() != 3) return false;
    const auto second = grammar->GetGrammarExpr(branch[1]);
    return second.type == Type::kRuleRef &&
           grammar->GetRule(second[0]).name.starts_with("basic_escape");
  };
  const auto body = grammar->GetGrammarExpr(grammar->GetRule(rule).body_expr_id);
  std::vector<int32_t> branches(body.begin(), body.end());
  if (body.type != Type::kChoices || std::erase_if(branches, is_escape) == 0) return;
  auto builder = xgrammar::GrammarBuilder::FromMutableGrammar(&grammar);
  builder.UpdateRuleBody(rule, builder.AddChoices(branches));
}

/// Closes three holes. Free text matches any bytes, and so would swallow control tokens. A further
/// key may repeat a declared one. A JSON string with a bounded length admits control characters.
void tighten(xgrammar::Grammar& grammar) {
  using Type = xgrammar::GrammarBuilder::GrammarExprType;
  auto builder = xgrammar::GrammarBuilder::FromMutableGrammar(&grammar);
  for (int32_t rule = 0; rule < grammar->NumRules(); ++rule) {
    const auto body = grammar->GetGrammarExpr(grammar->GetRule(rule).body_expr_id);
    if (body.type != Type::kTagDispatch) continue;
    auto free_text = grammar->GetTagDispatch(body);
    free_text.excludes.emplace_back(control_mark);
    builder.UpdateRuleBody(rule, builder.AddTagDispatch(free_text));
  }
  for (int32_t rule = 0; rule < grammar->NumRules(); ++rule) {
    if (grammar->GetRule(rule).name.find("_addl_key") != std::string::npos)
      ban_escapes(grammar, rule);
  }
  // A flag for negation, and then ranges.
  constexpr std::array<int32_t, 9> loose{1, '"', '"', '\\', '\\', '\r', '\r', '\n', '\n'};
  constexpr std::array<int32_t, 9> tight{1, '"', '"', '\\', '\\', 0, '\n', '\v', 0x1f};
  for (int32_t id = 0; id < grammar->NumGrammarExprs(); ++id) {
    auto set = grammar->GetGrammarExpr(id);
    if (set.type != Type::kCharacterClass || !std::ranges::equal(set, loose)) continue;
    for (int i = 0; i < set.size(); ++i) set.SetData(i, tight[i]);
  }
}

/// Sorts the vocabulary for each state of the grammar, which the steps would else wait for. A vast
/// grammar could take minutes, so its remaining states are left until a reply reaches them. States
/// that take many bytes cost the most, and go first.
void prepare_masks(xgrammar::CompiledGrammar& compiled) {
  const xgrammar::Grammar& grammar = compiled->grammar;
  std::multimap<int, xgrammar::ParserState, std::greater<>> states_by_bytes;
  for (int32_t rule = 0; rule < grammar->NumRules(); ++rule) {
    const auto& automaton = grammar->per_rule_fsms[rule]->GetFsm();
    std::unordered_set<int> states;
    automaton.GetReachableStates(&states);
    for (const int state : states) {
      if (!automaton.IsScanableState(state)) continue;
      int bytes = 0;
      for (const auto& edge : automaton.GetFsm().GetEdges(state))
        bytes += edge.IsCharRange() ? edge.max - edge.min + 1 : 0;
      states_by_bytes.emplace(
          bytes, xgrammar::ParserState(rule, grammar->GetRule(rule).body_expr_id, state,
                                       xgrammar::ParserState::kNoPrevInputPos));
    }
  }
  const auto start = std::chrono::steady_clock::now();
  for (const auto& [bytes, state] : states_by_bytes) {
    const std::chrono::milliseconds patience(bytes > 4 ? 2000 : 250);
    if (std::chrono::steady_clock::now() - start > patience) return;
    const TimeLimit limit(most_seconds_at_once);
    compiled->GetAdaptiveTokenMask(state);
  }
  compiled->enable_dynamic_compilation = false;  // Matchers then need no lock.
}

Grammar build(const std::shared_ptr<TokenTable::State>& table, const std::string& format) {
  auto read = xgrammar::Grammar::FromStructuralTag(R"({"format":)" + format + "}", table->tokens);
  if (const auto* error = std::get_if<xgrammar::StructuralTagError>(&read))
    std::visit([](const auto& each) { throw std::runtime_error(each.what()); }, *error);
  tighten(std::get<xgrammar::Grammar>(read));
  Grammar grammar{table, table->compiler.CompileGrammar(std::get<xgrammar::Grammar>(read))};
  prepare_masks(grammar.compiled);
  const TimeLimit limit(most_seconds_at_once);
  xgrammar::GrammarMatcher matcher(grammar.compiled);
  for (const auto& [token, bytes] : table->openings) {
    grammar.may_open.push_back(matcher.AcceptString(bytes));
    if (grammar.may_open.back()) matcher.Rollback();
  }
  return grammar;
}

/// Without the source code of a failed check, and no longer than a few lines.
std::string reason_in(std::string_view message) {
  constexpr std::string_view end_of_check = ") is false: ";
  constexpr size_t most_bytes = 400;
  if (const size_t at = message.find(end_of_check); at != std::string_view::npos)
    message.remove_prefix(at + end_of_check.size());
  std::string bytes(message.substr(0, std::min(message.find_last_not_of(".\n") + 1, most_bytes)));
  return text::take_characters(bytes, false);
}

}  // namespace

size_t size_in_bytes(const Grammar& grammar) { return grammar.compiled.MemorySizeBytes(); }

TokenTable::TokenTable(const Tokenizer& tokenizer, int64_t vocabulary) {
  const text::Codec& codec = *tokenizer.parts().codec;
  std::vector<std::string> bytes(std::min(vocabulary, tokenizer.size()));
  std::map<Token, std::string> openings;
  std::vector<Token> continuations;
  for (Token token = 0; token < std::ssize(bytes); ++token) {
    if (text::is_spelled_in_arguments(tokenizer, token)) {
      bytes[token] = codec.vocabulary.text_of(token);
    } else if (codec.vocabulary.is_control(token)) {
      bytes[token] = fmt::format("{}{};", control_mark, token);
    } else if (!codec.vocabulary.text_of(token).empty()) {
      std::string own = codec.decode(token, false);
      if (own.empty() || !may_be_in_utf8(own)) continue;
      if (text::is_continuation(own[0])) continuations.push_back(token);
      bytes[token] = std::move(own);
      std::string opening = codec.decode(token, true);
      if (opening != bytes[token] && !codec.vocabulary.is_added(token))
        openings.emplace(token, std::move(opening));
    }
  }
  // The id after the last is a stop token of every matcher, since xgrammar demands one.
  const xgrammar::TokenizerInfo tokens(bytes, xgrammar::VocabType::RAW, vocabulary + 1,
                                       std::vector<int32_t>());
  constexpr int64_t cache_bytes = 192 << 20;  // A third of it keeps the masks of common rules.
  const xgrammar::GrammarCompiler compiler(tokens, 1, true, cache_bytes, true);
  state_ = std::make_shared<State>(
      State{vocabulary, tokens, compiler, std::move(openings), std::move(continuations)});
}

std::shared_ptr<const Grammar> TokenTable::compile(const std::string& format) const {
  std::shared_ptr<const Grammar> grammar;
  std::string reason;
  {
    // xgrammar recurses, and the caller's stack may be small.
    const Thread thread([&] {
      const ExitDelay delay;
      try {
        grammar = std::make_shared<const Grammar>(build(state_, format));
      } catch (const std::exception& error) {
        reason = reason_in(error.what());
      }
    });
  }
  if (!grammar) refuse("{}", reason);
  return grammar;
}

struct Matcher::State {
  bool is_opening() const { return opens_text && last_bytes.empty(); }
  bool stops_at(Token token) const {
    return std::ranges::count(inner.GetStopTokenIds(), token) > 0;
  }
  std::string_view bytes_of(Token token) const {
    const std::vector<std::string>& all = grammar->table->tokens.GetDecodedVocab();
    return token >= 0 && token < std::ssize(all) ? std::string_view(all[token]) : "";
  }
  /// xgrammar lets a stop token be the last part of a match, but the reply would lack its text.
  bool stops_early(Token token) const {
    return stops_at(token) && !inner.IsCompleted() && !bytes_of(token).starts_with(control_mark);
  }
  bool follows_lead_byte() const {
    return !last_bytes.empty() && static_cast<uint8_t>(last_bytes.back()) >= 0xe0;
  }
  bool breaks_utf8(Token token) const {
    const std::string_view bytes = bytes_of(token);
    return follows_lead_byte() && !bytes.empty() && text::is_continuation(bytes[0]) &&
           is_bad_pair(last_bytes.back(), bytes[0]);
  }

  /// Usual grammars take well under a millisecond a token.
  template <class Work>
  bool within_time(const Work& work) {
    constexpr double seconds_per_reply = 5;
    constexpr double seconds_per_token = 0.05;
    const double left = seconds_per_reply + seconds_per_token * last_bytes.size() - seconds;
    const TimeLimit limit(std::min(left, most_seconds_at_once));
    const bool result = work();
    seconds += limit.spent();
    return result;
  }

  std::shared_ptr<const Grammar> grammar;
  xgrammar::GrammarMatcher inner;
  bool opens_text;
  std::string last_bytes;  ///< Of each accepted token.
  double seconds = 0;
};

Matcher::Matcher(std::shared_ptr<const Grammar> grammar, std::span<const Token> stop_tokens,
                 bool opens_text) {
  std::vector<int> stops{static_cast<int>(grammar->table->vocabulary)};
  for (const Token token : stop_tokens) {
    if (token >= 0 && token < stops[0]) stops.push_back(token);
  }
  const xgrammar::GrammarMatcher inner(grammar->compiled, stops);
  state_ = std::make_unique<State>(State{std::move(grammar), inner, opens_text});
}

int64_t Matcher::words() const { return mask_words(state_->grammar->table->vocabulary); }

void Matcher::fill(std::span<int32_t> mask) {
  const TokenTable::State& table = *state_->grammar->table;
  int64_t size = std::ssize(mask);
  DLTensor tensor{mask.data(), {kDLCPU, 0}, 1, xgrammar::GetBitmaskDLType(), &size};
  state_->within_time([&] { return state_->inner.FillNextTokenBitmask(&tensor); });
  mask.back() &= static_cast<int32_t>((1U << table.vocabulary % 32) - 1);
  for (const Token token : state_->inner.GetStopTokenIds()) {
    if (state_->stops_early(token)) set_bit(mask, token, false);
  }
  if (state_->follows_lead_byte()) {
    for (const Token token : table.continuations) {
      if (state_->breaks_utf8(token)) set_bit(mask, token, false);
    }
  }
  if (!state_->is_opening()) return;
  auto may_open = state_->grammar->may_open.begin();
  for (const auto& [token, bytes] : table.openings) {
    if (!state_->stops_at(token)) set_bit(mask, token, *may_open);
    ++may_open;
  }
}

bool Matcher::accept(Token token) {
  const auto& openings = state_->grammar->table->openings;
  const bool differs = state_->is_opening() && openings.contains(token) && !state_->stops_at(token);
  const auto advance = [&] {
    return differs ? state_->inner.AcceptString(openings.at(token))
                   : state_->inner.AcceptToken(token);
  };
  if (state_->stops_early(token) || state_->breaks_utf8(token) || !state_->within_time(advance))
    return false;
  const std::string_view bytes = state_->bytes_of(token);
  state_->last_bytes += bytes.empty() ? '\0' : bytes.back();
  return true;
}

void Matcher::roll_back(int64_t count) {
  state_->inner.Rollback(static_cast<int>(count));
  state_->last_bytes.resize(state_->last_bytes.size() - count);
}

bool Matcher::is_complete() const { return state_->inner.IsCompleted(); }

}  // namespace lanewise::grammar

#else

namespace lanewise::grammar {

TokenTable::TokenTable(const Tokenizer& /*tokenizer*/, int64_t /*vocabulary*/) {
  fail(ErrorCode::unsupported,
       "schemas, grammars and enforced tool calls need a build with -DLANEWISE_GRAMMAR=ON");
}

// Without a table there is no grammar, so none of these is reached.
struct Matcher::State {};
size_t size_in_bytes(const Grammar& /*grammar*/) { return 0; }
std::shared_ptr<const Grammar> TokenTable::compile(const std::string& /*format*/) const {
  return nullptr;
}
Matcher::Matcher(std::shared_ptr<const Grammar> /*grammar*/, std::span<const Token> /*stop_tokens*/,
                 bool /*opens_text*/) {}
int64_t Matcher::words() const { return 0; }
void Matcher::fill(std::span<int32_t> /*mask*/) {}
bool Matcher::accept(Token /*token*/) { return false; }
void Matcher::roll_back(int64_t /*count*/) {}
bool Matcher::is_complete() const { return false; }

}  // namespace lanewise::grammar

#endif

namespace lanewise::grammar {

Matcher::Matcher(Matcher&& other) noexcept = default;
Matcher& Matcher::operator=(Matcher&& other) noexcept = default;
Matcher::~Matcher() = default;

}  // namespace lanewise::grammar
