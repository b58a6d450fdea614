#include "models/settings.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/json_error.h"
#include "base/lasting.h"
#include "formats/foreign_file.h"
#include "formats/listing.h"
#include "formats/mapped_file.h"

namespace lanewise::models {
namespace {

using Json = nlohmann::json;

const Json* absent() {
  static const Json& null = lasting<Json>();
  return &null;
}

struct ToJson {
  Json operator()(bool flag) const { return flag; }
  Json operator()(const std::string& text) const { return text; }
  Json operator()(const Scalar& number) const { return number.to_double(); }
  Json operator()(const auto& /*list*/) const { return Json::array({nullptr}); }
};

/// Checks the limits before the parser allocates anything. Python writes Infinity and NaN although
/// JSON has neither; if there are any, this gives the text with those in quotes.
std::optional<std::string> checked_json(std::string_view json, const std::string& file,
                                        JsonLimits limits) {
  constexpr size_t deepest = 100;
  const auto expect = [&](size_t count, size_t most, std::string_view what) {
    if (count > most)
      fail(ErrorCode::bad_format, "{}: its JSON is past the limit of {} {}", file, most, what);
  };
  expect(json.size(), limits.bytes, "bytes");
  std::string quoted;
  size_t copied = 0;
  size_t depth = 0;
  size_t values = 0;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '"') {
      for (++at; at < json.size() && json[at] != '"'; ++at) at += json[at] == '\\' ? 1 : 0;
    } else if (c == ',' || c == '[' || c == '{') {
      expect(++values, limits.values, "values");
      if (c != ',') expect(++depth, deepest, "levels of nesting");
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    } else if (c == '-' || c == 'I' || c == 'N') {
      for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
        if (!json.substr(at).starts_with(word)) continue;
        expect(++values, limits.values, "values");
        fmt::format_to(std::back_inserter(quoted), "{}\"{}\"", json.substr(copied, at - copied),
                       word);
        copied = at + word.size();
        at = copied - 1;
        break;
      }
    }
  }
  return copied > 0 ? std::optional(quoted += json.substr(copied)) : std::nullopt;
}

}  // namespace

struct Setting::Document {
  std::string file;
  Json root;
  std::set<const Json*> asked_for;
};

Setting::Setting(std::shared_ptr<Document> document, const Json* value, std::string path)
    : document_(std::move(document)), value_(value), path_(std::move(path)) {}

Setting Setting::parse(std::string_view json, std::string file, JsonLimits limits) {
  const auto document = std::make_shared<Document>();
  document->file = std::move(file);
  if (const auto meaning = identify(json.substr(0, sniffed_bytes), {}))
    fail(ErrorCode::bad_format, "{}: this is not JSON, but {}", document->file, *meaning);
  const std::optional<std::string> quoted = checked_json(json, document->file, limits);
  try {
    document->root = Json::parse(quoted ? *quoted : json);
  } catch (const Json::exception& error) {
    fail(ErrorCode::bad_format, "{}: this is not JSON: {}", document->file,
         json_error_reason(error).substr(0, 200));
  }
  if (!document->root.is_object())
    fail(ErrorCode::bad_format, "{}: it should hold a JSON object", document->file);
  return {document, &document->root, ""};
}

Setting Setting::read(const std::filesystem::path& path, JsonLimits limits) {
  return parse(formats::MappedFile(path).contents(), path.string(), limits);
}

Setting Setting::read_if_there(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? read(path) : parse("{}", path.string());
}

Setting Setting::of_gguf(const WeightFile& file, const std::string& prefix) {
  Setting all = parse("{}", file.paths().at(0).string());
  all.path_ = prefix;
  for (const auto& [key, value] : file.metadata()) {
    if (key.starts_with(prefix))
      all.document_->root[key.substr(prefix.size())] = std::visit(ToJson(), value);
  }
  return all;
}

bool Setting::exists() const { return !value_->is_null(); }

bool Setting::is_null() const { return !exists() && value_ != absent(); }

const std::string& Setting::file() const { return document_->file; }

Setting Setting::operator[](std::string_view key) const {
  if (exists() && !value_->is_object()) fail_as_not("an object");
  const auto found = value_->find(std::string(key));
  const Json* member = found != value_->end() ? &*found : absent();
  document_->asked_for.insert(member);
  return {document_, member, fmt::format("{}{}.", path_, key)};
}

std::vector<Setting> Setting::items() const {
  if (!exists()) return {};
  if (!value_->is_array()) return {*this};
  std::vector<Setting> items;
  for (const Json& item : *value_)
    items.push_back({document_, &item, fmt::format("{}{}.", path_, items.size())});
  return items;
}

std::vector<std::pair<std::string, Setting>> Setting::members() const {
  if (exists() && !value_->is_object()) fail_as_not("an object");
  std::vector<std::pair<std::string, Setting>> members;
  for (const auto& member : value_->items())
    members.emplace_back(member.key(), (*this)[member.key()]);
  return members;
}

int64_t Setting::count(std::optional<int64_t> fallback) const {
  if (!exists() && fallback) return *fallback;
  if (!value_->is_number() || *value_ < 1 || *value_ > 1 << 24)
    fail_as_not("a whole number from 1 to 16777216");
  return whole();
}

int64_t Setting::whole(std::optional<int64_t> fallback) const {
  if (!exists() && fallback) return *fallback;
  const double value = value_->is_number() ? value_->get<double>() : -1;
  if (value < 0 || value > INT32_MAX || value != std::floor(value))
    fail_as_not("a whole number from 0 to 2147483647");
  return static_cast<int64_t>(value);
}

double Setting::number(std::optional<double> fallback) const {
  if (!exists() && fallback) return *fallback;
  const double value = value_->is_number() ? value_->get<double>() : NAN;
  if (std::isnan(value) || value < 0 || value > FLT_MAX)
    fail_as_not("a number that is not negative");
  return value;
}

std::optional<float> Setting::number_if_there() const {
  return exists() ? std::optional(static_cast<float>(number())) : std::nullopt;
}

std::optional<int32_t> Setting::token() const {
  if (!exists() || (value_->is_number() && (*value_ < 0 || *value_ > INT32_MAX)))
    return std::nullopt;
  return static_cast<int32_t>(whole());
}

bool Setting::flag(bool fallback) const {
  if (exists() && !value_->is_boolean()) fail_as_not("true or false");
  return exists() ? value_->get<bool>() : fallback;
}

std::string_view Setting::text(std::optional<std::string_view> fallback) const {
  if (!exists() && fallback) return *fallback;
  if (!value_->is_string()) fail_as_not("a text");
  return value_->get_ref<const std::string&>();
}

std::string Setting::described() const {
  std::string value = "missing";
  if (value_->is_structured()) value = value_->is_array() ? "a list" : "an object";
  if (value_->is_boolean()) value = value_->dump();
  if (value_->is_number()) value = fmt::format("{}", value_->get<double>());
  if (value_->is_string()) value = formats::shown(value_->get_ref<const std::string&>());
  return fmt::format("{}: {} is {}", file(), formats::shown(path_.substr(0, path_.size() - 1)),
                     value);
}

void Setting::refuse(std::string_view supported) const {
  fail(ErrorCode::unsupported, "{}, which Lanewise does not support{}{}", described(),
       supported.empty() ? "" : "; it has ", supported);
}

void Setting::fail_as_not(std::string_view wanted) const {
  fail(ErrorCode::bad_format, "{}, but must be {}", described(), wanted);
}

void Setting::expect_neutral(double neutral) const {
  if (exists() && *value_ != neutral) refuse("");
}

void Setting::expect_off() const {
  const bool is_blank = value_->is_string() && text().empty();
  if (!value_->empty() && !is_blank && *value_ != false && *value_ != 0) refuse("");
}

void Setting::expect_rest_off(std::initializer_list<std::string_view> harmless) const {
  for (const auto& member : value_->items()) {
    if (!document_->asked_for.contains(&member.value()) &&
        std::ranges::count(harmless, member.key()) == 0)
      (*this)[member.key()].expect_off();
  }
}

}  // namespace lanewise::models
