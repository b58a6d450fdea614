#include "ops/elementwise/expression.h"

#include <algorithm>
#include <charconv>
#include <locale>
#include <map>
#include <mutex>
#include <sstream>

#include <lanewise/dsl.h>

#include "base/fail.h"
#include "base/lasting.h"
#include "ops/elementwise/builtins.h"
#include "ops/elementwise/formula.h"

namespace lanewise::ops {
namespace {

/// This also bounds the parser's recursion.
constexpr size_t longest_expression = 1000;

/// A subexpression. A literal number takes its dtype from the operands that it is combined with.
struct Term {
  Formula::Function function;
  std::optional<Scalar> number;
};

const Builtin* builtin_named(std::string_view name) {
  if (name == "select" || name == "where") return &select_builtin();
  if (name == "clamp" || name == "clip") return &clamp_builtin();
  for (const std::span<const Builtin> list : {unary_builtins(), binary_builtins()}) {
    const auto found = std::ranges::find(list, name, &Builtin::name);
    if (found != list.end()) return &*found;
  }
  return nullptr;
}

/// The dtype for an operation on literals alone, such as `1 / 3`.
DType dtype_of_numbers(const std::vector<Val>& inputs) {
  std::optional<DType> dtype;
  for (const Val& input : inputs) dtype = with_operand(dtype, input.dtype());
  return dtype.value_or(boolean) == boolean ? f32 : *dtype;
}

/// Converts a literal to `dtype`, or throws an error that starts with `subject`.
Val constant(const std::string& subject, Scalar number, DType dtype) {
  if (!number.bits_as(dtype) || (number.is_float() && !is_float(dtype)))
    refuse("{} has the number {} beside {}, which cannot hold it", subject, number, dtype);
  return {dtype, number};
}

/// Applies a builtin to its operands, after checking their dtypes as the op of that name would.
Val apply_builtin(const std::string& subject, const Builtin& builtin,
                  const std::vector<Term>& operands, const std::vector<Val>& inputs) {
  const size_t conditions = &builtin == &select_builtin() ? 1 : 0;
  std::vector<std::optional<Val>> computed;
  std::optional<DType> shared;
  for (const Term& operand : operands) {
    const auto& value = computed.emplace_back(
        operand.number ? std::nullopt : std::optional(operand.function(inputs)));
    if (computed.size() <= conditions && (!value || value->dtype() != boolean))
      refuse("{} needs a comparison, or bools, as the condition of select", subject);
    if (!value || computed.size() <= conditions) continue;
    if (shared.value_or(value->dtype()) != value->dtype())
      refuse("{} applies {} to {} and {}, which do not mix", subject, builtin.name(), *shared,
             value->dtype());
    shared = value->dtype();
  }
  const DType dtype = shared.value_or(dtype_of_numbers(inputs));
  if (builtin.name() == "divide" && !is_float(dtype))
    refuse("{} divides {}; cast the inputs to floats, or use floor_divide", subject, dtype);
  if (std::ranges::count(builtin.dtypes, dtype) == 0)
    refuse("{} applies {} to {}, which it does not take", subject, builtin.name(), dtype);
  std::vector<Val> values;
  for (size_t i = 0; i < operands.size(); ++i)
    values.push_back(computed[i] ? *computed[i] : constant(subject, *operands[i].number, dtype));
  return builtin.formula.state().function(values);
}

/// A recursive-descent parser, which builds the function as it goes.
class ExpressionParser {
 public:
  ExpressionParser(const schema::Given& given, std::string_view text)
      : given_(given), text_(text), rest_(text) {}

  Formula parse() {
    if (text_.size() > longest_expression) {
      refuse("{}: '{}' has {} characters, but the most is {}", given_.call, given_.name,
             text_.size(), longest_expression);
    }
    const Term whole = infix(0);
    if (!take("") || !rest_.empty()) expected("an operator");
    if (whole.number) expected("an input, such as a,");
    return {input_count_, whole.function};
  }

 private:
  struct Infix {
    int level;
    std::string_view symbol;
    std::string_view function;
  };
  static constexpr int levels = 3;
  static constexpr auto infixes = std::to_array<Infix>({{0, "<=", "less_equal"},
                                                        {0, ">=", "greater_equal"},
                                                        {0, "==", "equal"},
                                                        {0, "!=", "not_equal"},
                                                        {0, "<", "less"},
                                                        {0, ">", "greater"},
                                                        {1, "+", "add"},
                                                        {1, "-", "subtract"},
                                                        {2, "*", "multiply"},
                                                        {2, "/", "divide"}});

  [[noreturn]] void expected(std::string_view what) const {
    refuse("{}: '{}' needs {} at character {} of \"{}\"", given_.call, given_.name, what,
           text_.size() - rest_.size() + 1, text_);
  }

  Term applied(const Builtin& builtin, std::vector<Term> operands) const {
    return {[&builtin, subject = fmt::format("{}: '{}'", given_.call, given_.name),
             operands = std::move(operands)](const std::vector<Val>& inputs) {
      return apply_builtin(subject, builtin, operands, inputs);
    }};
  }

  /// Skips spaces, and then `symbol` if it comes next.
  bool take(std::string_view symbol) {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  Term infix(int level) {
    if (level == levels) return operand();
    Term left = infix(level + 1);
    const auto comes_next = [&](const Infix& each) {
      return each.level == level && take(each.symbol);
    };
    for (const Infix* next = nullptr;
         (next = std::ranges::find_if(infixes, comes_next)) != infixes.end();) {
      left = applied(*builtin_named(next->function), {std::move(left), infix(level + 1)});
    }
    return left;
  }

  Term operand() {
    if (take("-")) {
      const bool is_number = take("") && rest_.find_first_of("0123456789.") == 0;
      return is_number ? number("-") : applied(*builtin_named("negative"), {operand()});
    }
    if (take("(")) {
      Term inner = infix(0);
      if (!take(")")) expected("a ')'");
      return inner;
    }
    if (!rest_.empty() && rest_[0] >= 'a' && rest_[0] <= 'z') return input_or_call();
    return number("");
  }

  /// An integer stays exact.
  Term number(const std::string& sign) {
    std::istringstream stream(sign + std::string(rest_));
    stream.imbue(std::locale::classic());
    double real = 0;
    if (!(stream >> real)) expected("a number, an input such as a, or a function");
    const std::string digits = stream.str().substr(
        0, stream.eof() ? std::string::npos : static_cast<size_t>(stream.tellg()));
    rest_.remove_prefix(digits.size() - sign.size());
    const auto reads_as = [&](auto& whole) {
      const char* end = digits.data() + digits.size();
      const std::from_chars_result read = std::from_chars(digits.data(), end, whole);
      return read.ec == std::errc() && read.ptr == end;
    };
    if (int64_t whole = 0; reads_as(whole) && digits != "-0") return {.number = whole};
    if (uint64_t whole = 0; reads_as(whole)) return {.number = whole};
    return {.number = real};
  }

  Term input_or_call() {
    const std::string_view name =
        rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_"));
    if (name.size() == 1) {
      rest_.remove_prefix(1);
      const int position = name[0] - 'a';
      input_count_ = std::max(input_count_, position + 1);
      return {[position](const std::vector<Val>& inputs) { return inputs[position]; }};
    }
    const Builtin* builtin = builtin_named(name);
    if (builtin == nullptr) expected(fmt::format("a built-in function in place of '{}'", name));
    rest_.remove_prefix(name.size());
    std::vector<Term> operands;
    while (std::ssize(operands) < builtin->formula.input_count()) {
      if (!take(operands.empty() ? "(" : ",")) expected(operands.empty() ? "a '('" : "a ','");
      operands.push_back(infix(0));
    }
    if (!take(")")) expected("a ')'");
    return applied(*builtin, std::move(operands));
  }

  const schema::Given& given_;
  std::string_view text_;
  std::string_view rest_;
  int input_count_ = 0;
};

Epilogue as_epilogue(std::string_view op, const Formula& formula) {
  return Epilogue(
      [op = std::string(op), formula](const Val& accumulators, const std::vector<Val>& operands) {
        std::vector<Val> inputs{accumulators};
        for (const Val& operand : operands) inputs.push_back(operand);
        if (std::ssize(inputs) < formula.input_count()) {
          refuse("{}: 'epilogue' reads {} of 'operands', but there are {}", op,
                 formula.input_count() - 1, operands.size());
        }
        return cast(formula.state().function(inputs), f32);
      });
}

/// Parses with a cache. A `Formula` owns its compiled kernels, so parsing the same text again would
/// recompile them on every call.
std::pair<Formula, Epilogue> parsed(const schema::Given& given, std::string_view text) {
  constexpr size_t most_kept = 256;
  static auto& guard = lasting<std::mutex>();
  static auto& kept = lasting<std::map<std::string, std::pair<Formula, Epilogue>>>();
  const std::string key = fmt::format("{} {}", given.call, text);  // Its errors name the op.
  const std::lock_guard lock(guard);
  if (const auto found = kept.find(key); found != kept.end()) return found->second;
  const Formula formula = ExpressionParser(given, text).parse();
  if (kept.size() == most_kept) kept.clear();
  return kept.try_emplace(key, formula, as_epilogue(given.call, formula)).first->second;
}

}  // namespace
}  // namespace lanewise::ops

namespace lanewise::schema {

Formula Conversion<Formula>::from(const Given& given) {
  if (const auto* text = given.get_if<std::string_view>()) return ops::parsed(given, *text).first;
  return *given.held<const Formula*>("a Formula or text");
}

Epilogue Conversion<Epilogue>::from(const Given& given) {
  if (!given.value.is_given()) return {};
  if (const auto* text = given.get_if<std::string_view>()) return ops::parsed(given, *text).second;
  return *given.held<const Epilogue*>("an Epilogue or text");
}

}  // namespace lanewise::schema
