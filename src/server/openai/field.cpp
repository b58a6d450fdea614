#include "server/openai/field.h"

#include <algorithm>
#include <cmath>

#include "base/join.h"

namespace lanewise::server {
namespace {

bool is_whole_within(const Json& value, int64_t least, int64_t most) {
  if (!value.is_number()) return false;
  const auto number = value.get<double>();
  return number == std::floor(number) && number >= static_cast<double>(least) &&
         number <= static_cast<double>(most);
}

}  // namespace

void Field::expect(bool is_right, std::string_view wanted) const {
  if (is_right) return;
  if (json().is_structured()) refuse("is an {}, but must be {}", json().type_name(), wanted);
  refuse("is {:.60}, but must be {}", json_text(json()), wanted);
}

const Json& Field::json() const {
  if (value_ == nullptr) refuse("is required");
  return *value_;
}

const Json& Field::object() const {
  expect(json().is_object(), "an object");
  return json();
}

Field Field::operator[](const std::string& name) const {
  const bool is_there = *this && object().contains(name);
  return Field(is_there ? &json().at(name) : nullptr, path_.empty() ? name : path_ + "." + name);
}

Field Field::first_of(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (Field member = (*this)[name]) return member;
  }
  return (*this)[*names.begin()];
}

std::vector<Field> Field::items() const {
  constexpr size_t most_items = 100'000;
  if (!*this) return {};
  expect(json().is_array(), "an array");
  if (json().size() > most_items) refuse("has more than {} items", most_items);
  std::vector<Field> all;
  for (const Json& item : json()) all.emplace_back(&item, fmt::format("{}[{}]", path_, all.size()));
  return all;
}

const std::string& Field::text() const {
  expect(json().is_string(), "a string");
  return json().get_ref<const std::string&>();
}

const std::string& Field::choice(std::initializer_list<std::string_view> choices) const {
  if (std::ranges::count(choices, text()) == 0)
    expect(false, (choices.size() > 1 ? "one of " : "") + join(choices, ", "));
  return text();
}

bool Field::flag_or(bool otherwise) const {
  if (!*this) return otherwise;
  expect(json().is_boolean(), "true or false");
  return json().get<bool>();
}

std::optional<float> Field::number() const {
  if (!*this) return std::nullopt;
  expect(json().is_number() && std::abs(json().get<double>()) < 1e38, "a number below 1e38");
  return json().get<float>();
}

std::optional<int64_t> Field::integer(int64_t least, int64_t most) const {
  if (!*this) return std::nullopt;
  expect(is_whole_within(json(), least, most),
         fmt::format("an integer from {} to {}", least, most));
  return json().get<int64_t>();
}

std::vector<int32_t> Field::tokens(int64_t vocabulary) const {
  if (!*this) return {};
  expect(json().is_array(), "an array of token ids");
  std::vector<int32_t> all;
  for (const Json& item : json()) {
    if (!is_whole_within(item, 0, vocabulary - 1)) {
      refuse("has {:.60}, but token ids are integers from 0 to {}", json_text(item),
             vocabulary - 1);
    }
    all.push_back(item.get<int32_t>());
  }
  return all;
}

}  // namespace lanewise::server
