#include "calls/arguments.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/fail.h"
#include "base/join.h"

namespace lanewise::calls {

Arguments::Arguments(std::string_view call, std::span<const NamedValue> given)
    : call_(call), given_(given) {
  asked_.reserve(16);
  for (const NamedValue& argument : given) {
    if (std::ranges::count(given, argument.name, &NamedValue::name) > 1) {
      throw SignatureError(fmt::format("{}: '{}' is given twice", call, argument.name));
    }
  }
}

const Value* Arguments::find(std::string_view name) {
  if (asked_.empty() || asked_.back() != name) asked_.push_back(name);
  const auto found = std::ranges::find(given_, name, &NamedValue::name);
  return found != given_.end() && found->value.is_given() ? &found->value : nullptr;
}

const Value& Arguments::require(std::string_view name) {
  if (const Value* value = find(name)) return *value;
  throw SignatureError(fmt::format("{}: the argument '{}' is missing", call_, name));
}

void Arguments::check_all_known() const {
  for (const NamedValue& argument : given_) {
    if (!argument.value.is_given() || std::ranges::count(asked_, argument.name) > 0) continue;
    throw SignatureError(fmt::format("{}: this call takes no '{}'; it takes {}", call_,
                                     argument.name, join(asked_, ", ")));
  }
}

int Arguments::choice(std::string_view name, std::span<const std::string_view> choices) {
  const std::string_view text = get<std::string_view>(name);
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) {
    refuse("{}: '{}' is '{}', but must be one of {}", call_, name, text, join(choices, ", "));
  }
  return static_cast<int>(found - choices.begin());
}

std::string_view Arguments::kind_of(const Value& value) {
  constexpr std::array<std::string_view, std::variant_size_v<decltype(value.held)>> kinds{
      "nothing",      "a tensor",  "a number",    "text",          "a list",
      "a rope table", "a formula", "an epilogue", "packed weights"};
  return kinds[value.held.index()];
}

void Arguments::refuse_kind(std::string_view name, const Value& value,
                            std::string_view wanted) const {
  throw SignatureError(
      fmt::format("{}: '{}' needs {}, but got {}", call_, name, wanted, kind_of(value)));
}

uint64_t Arguments::bits(std::string_view name, const Value& value, DType dtype) const {
  const Scalar number = convert(name, value, Type<Scalar>());
  if (number.is_float() && !is_float(dtype)) {
    throw SignatureError(
        fmt::format("{}: '{}' needs an integer, but got the float {}", call_, name, number));
  }
  const std::optional<uint64_t> fitted = number.bits_as(dtype);
  if (!fitted) refuse("{}: '{}' is {}, which does not fit {}", call_, name, number, dtype);
  return *fitted;
}

Tensor Arguments::convert(std::string_view name, const Value& value, Type<Tensor>) const {
  // Only a list can hold nothing, for an output that is not wanted.
  return value.is_given() ? held<Tensor>(name, value, "a tensor") : Tensor();
}

Scalar Arguments::convert(std::string_view name, const Value& value, Type<Scalar>) const {
  return held<Scalar>(name, value, "a number");
}

std::string_view Arguments::convert(std::string_view name, const Value& value,
                                    Type<std::string_view>) const {
  return held<std::string_view>(name, value, "text");
}

double Arguments::convert(std::string_view name, const Value& value, Type<double>) const {
  return convert(name, value, Type<Scalar>()).to_double();
}

float Arguments::convert(std::string_view name, const Value& value, Type<float>) const {
  return std::bit_cast<float>(static_cast<uint32_t>(bits(name, value, f32)));
}

DType Arguments::convert(std::string_view name, const Value& value, Type<DType>) const {
  return parse_dtype(held<std::string_view>(name, value, "the name of a dtype"));
}

Dims Arguments::convert(std::string_view name, const Value& value, Type<Dims>) const {
  if (std::holds_alternative<Scalar>(value.held)) return {convert(name, value, Type<int64_t>())};
  return convert(name, value, Type<std::vector<int64_t>>());
}

Input Arguments::convert(std::string_view name, const Value& value, Type<Input>) const {
  if (const auto* number = std::get_if<Scalar>(&value.held)) return *number;
  return held<Tensor>(name, value, "a tensor or a number");
}

Weights Arguments::convert(std::string_view name, const Value& value, Type<Weights>) const {
  if (const auto* packed = std::get_if<const PackedWeights*>(&value.held)) return **packed;
  return held<Tensor>(name, value, "a tensor or packed weights");
}

SampleSetting Arguments::convert(std::string_view name, const Value& value,
                                 Type<SampleSetting>) const {
  const Input input = convert(name, value, Type<Input>());
  if (!input.number) return input.tensor;
  SampleSetting setting = 0;
  setting.number = *input.number;
  return setting;
}

}  // namespace lanewise::calls
