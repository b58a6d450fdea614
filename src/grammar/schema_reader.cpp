#include "grammar/schema_reader.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <set>

#include "base/fail.h"
#include "base/json_error.h"

namespace lanewise::grammar {
namespace {

enum class Shape : uint8_t { any, text, number, count, list, map, schema, unsupported };

struct Keyword {
  std::string_view name;
  Shape shape;
};

/// Validators ignore all other keywords, or read them only beside one of these.
constexpr auto keywords = std::to_array<Keyword>({
    {"$ref", Shape::text},
    {"allOf", Shape::list},
    {"anyOf", Shape::list},
    {"oneOf", Shape::list},
    {"type", Shape::any},
    {"const", Shape::any},
    {"enum", Shape::list},
    {"minimum", Shape::number},
    {"maximum", Shape::number},
    {"exclusiveMinimum", Shape::number},
    {"exclusiveMaximum", Shape::number},
    {"multipleOf", Shape::number},
    {"minLength", Shape::count},
    {"maxLength", Shape::count},
    {"pattern", Shape::text},
    {"format", Shape::text},
    {"items", Shape::schema},
    {"prefixItems", Shape::list},
    {"unevaluatedItems", Shape::schema},
    {"minItems", Shape::count},
    {"maxItems", Shape::count},
    {"uniqueItems", Shape::any},
    {"properties", Shape::map},
    {"required", Shape::list},
    {"additionalProperties", Shape::schema},
    {"unevaluatedProperties", Shape::schema},
    {"patternProperties", Shape::map},
    {"propertyNames", Shape::schema},
    {"minProperties", Shape::count},
    {"maxProperties", Shape::count},
    {"not", Shape::unsupported},
    {"if", Shape::unsupported},
    {"contains", Shape::unsupported},
    {"dependencies", Shape::unsupported},
    {"dependentRequired", Shape::unsupported},
    {"dependentSchemas", Shape::unsupported},
    {"$dynamicRef", Shape::unsupported},
    {"$recursiveRef", Shape::unsupported},
});

bool has_shape(const Json& value, Shape shape) {
  switch (shape) {
    case Shape::text: return value.is_string();
    case Shape::number: return value.is_number();
    case Shape::count:
      return value.is_number() && value.get<double>() >= 0 &&
             std::floor(value.get<double>()) == value.get<double>();
    case Shape::list: return value.is_array();
    case Shape::map: return value.is_object();
    case Shape::schema: return value.is_object() || value.is_boolean();
    default: return true;
  }
}

bool accepts_all(const Json& schema) { return schema == true || schema == Json::object(); }

/// What it costs to copy.
int64_t weight_of(const Json& value) {
  if (value.is_string()) return 1 + std::ssize(value.get_ref<const std::string&>()) / 16;
  int64_t weight = 1;
  if (!value.is_structured()) return weight;
  for (const auto& item : value.items())
    weight += weight_of(item.value()) + (value.is_object() ? std::ssize(item.key()) / 16 : 0);
  return weight;
}

Json list_of_types(const Json& type, const std::string& path) {
  constexpr auto known = std::to_array<std::string_view>(
      {"object", "array", "string", "number", "integer", "boolean", "null"});
  std::set<std::string> types;
  for (const Json& each : type.is_array() ? type : Json::array({type})) {
    if (!each.is_string() || std::ranges::count(known, each.get<std::string>()) == 0)
      refuse("'type' at {} names no type of JSON", path);
    types.insert(each.get<std::string>());
  }
  if (types.contains("number")) types.insert("integer");
  return types;
}

Json common_items(const Json& first, const Json& second) {
  const std::set<nlohmann::json> theirs(second.begin(), second.end());
  Json common = Json::array();
  for (const Json& item : first) {
    if (theirs.contains(item)) common.push_back(item);
  }
  return common;
}

/// Moves the forms of drafts 4 to 7 from a schema's keywords to today's.
void modernize(const Json& schema, Json& kept) {
  if (kept.contains("items") && kept["items"].is_array()) {
    kept["prefixItems"] = schema["items"];
    kept["items"] = schema.value("additionalItems", Json(true));
  }
  for (const auto& [flag, bound] :
       {std::pair("exclusiveMinimum", "minimum"), {"exclusiveMaximum", "maximum"}}) {
    if (!kept.contains(flag) || !kept[flag].is_boolean()) continue;
    kept.erase(flag);
    if (schema[flag] == true && schema.contains(bound)) kept[flag] = schema[bound];
  }
}

std::string without_percent_escapes(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = text[at];
    const char* digits = text.data() + at + 1;
    if (byte == '%' && at + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2)
      at += 2;
    plain += static_cast<char>(byte);
  }
  return plain;
}

}  // namespace

Json parse_schema(std::string_view text) {
  constexpr size_t most_bytes = 1 << 20;
  constexpr int deepest = 128;
  constexpr int most_keys = 20'000;
  if (text.size() > most_bytes)
    refuse("it has {} bytes, but may have at most {}", text.size(), most_bytes);
  // The tree is copied by recursion, and finds a key by linear search, so these limits come first.
  bool is_in_string = false;
  int depth = 0;
  int keys = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (c == '}' || c == ']') --depth;
    if ((c == '{' || c == '[') && ++depth > deepest)
      refuse("it is nested more than {} deep", deepest);
    if (c == ':' && ++keys > most_keys) refuse("it has more than {} keys", most_keys);
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    refuse("it is not valid JSON: {:.200}", json_error_reason(error));
  }
}

const Json& member_or(const Json& object, const std::string& key, const Json& fallback) {
  const auto found = object.find(key);
  return found == object.end() ? fallback : *found;
}

Json both(const Json& first, const Json& second) {
  if (accepts_all(first) || second == false) return second;
  if (accepts_all(second) || first == false) return first;
  return {{"allOf", Json::array({first, second})}};
}

Json schema_of_property(const Json& flat, const std::string& name) {
  const Json any = true;
  return member_or(member_or(flat, "properties", any), name,
                   member_or(flat, "additionalProperties", any));
}

SchemaReader::Level::Level(SchemaReader& reader, const std::string& path) : reader_(reader) {
  constexpr int deepest = 128;
  constexpr size_t longest_shown = 200;
  if (reader_.depth_ == deepest) {
    refuse("it is nested more than {} deep, counting references, at {}", deepest,
           path.size() > longest_shown ? "a long path" : path);
  }
  ++reader_.depth_;
}

void SchemaReader::cannot_enforce(const std::string& path, std::string_view keyword,
                                  std::string_view reason) const {
  if (is_strict_)
    refuse("'{}' at {} cannot be enforced{}{}", keyword, path, reason.empty() ? "" : ": ", reason);
}

void SchemaReader::charge(int64_t work) {
  constexpr int64_t most_work = 3'000'000;
  work_ += work;
  if (work_ > most_work) refuse("it is too large, once its references and patterns are expanded");
}

Json SchemaReader::keywords_of(const Json& schema, const std::string& path) {
  if (!has_shape(schema, Shape::schema)) refuse("the schema at {} is not an object", path);
  if (schema.is_boolean()) return schema == true ? Json::object() : schema;
  if (accepts_all(member_or(schema, "not", false))) return false;
  charge(std::ssize(schema) + std::ssize(path) / 16);
  Json kept = Json::object();
  for (const auto& [name, value] : schema.items()) {
    const auto* keyword = std::ranges::find(keywords, name, &Keyword::name);
    if (keyword == keywords.end()) continue;
    charge(weight_of(value));
    if (keyword->shape == Shape::unsupported) {
      cannot_enforce(path, name);
    } else {
      kept[name] = value;
    }
  }
  modernize(schema, kept);
  for (const auto& [name, value] : kept.items()) {
    const bool has_bad_names = name == "required" && !std::ranges::all_of(value, &Json::is_string);
    if (!has_shape(value, std::ranges::find(keywords, name, &Keyword::name)->shape) ||
        has_bad_names)
      refuse("'{}' at {} has a value of the wrong kind", name, path);
  }
  if (kept.contains("type")) kept["type"] = list_of_types(kept["type"], path);
  if (kept.contains("const")) {
    const Json only = Json::array({kept["const"]});
    kept.erase("const");
    kept["enum"] = common_items(only, kept.value("enum", only));
  }
  return kept;
}

const Json& SchemaReader::resolve(const std::string& reference, const std::string& path) const {
  try {
    if (reference.starts_with('#'))
      return root_.at(Json::json_pointer(without_percent_escapes(reference.substr(1))));
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): refused below
  }
  refuse("'$ref' at {} is \"{}\", which is no JSON pointer into this schema", path, reference);
}

Json SchemaReader::flatten(const Json& schema, std::string& path) {
  const Level level(*this, path);
  Json flat = keywords_of(schema, path);
  if (flat == false) return flat;
  const Json own = flat;
  for (const char* name : {"$ref", "allOf", "unevaluatedProperties", "unevaluatedItems"})
    flat.erase(name);
  if (own.contains("$ref")) {
    std::string target = own["$ref"];
    merge(flat, flatten(resolve(target, path), target), path);
    if (own.size() == 1) path = target;
  }
  int index = 0;
  for (const Json& part : own.value("allOf", Json::array())) {
    std::string place = fmt::format("{}/allOf/{}", path, index++);
    charge(weight_of(flat));
    merge(flat, flatten(part, place), path);
  }
  for (const auto& [name, plain] : {std::pair("unevaluatedProperties", "additionalProperties"),
                                    {"unevaluatedItems", "items"}}) {
    if (flat == false || !own.contains(name) || flat.contains(plain)) continue;
    if (flat.contains("anyOf") || flat.contains("oneOf")) {
      cannot_enforce(path, name, "it stands beside alternatives");
    } else {
      flat[plain] = own[name];
    }
  }
  return flat;
}

void SchemaReader::merge(Json& into, const Json& other, const std::string& path) const {
  if (into == false || other == false) return void(into = false);
  if (into.empty()) return void(into = other);
  const auto has_any = [](const Json& flat, std::initializer_list<const char*> names) {
    return std::ranges::any_of(names, [&](const char* name) { return flat.contains(name); });
  };
  for (const auto& [odd, first, second] :
       {std::tuple("patternProperties", "properties", "additionalProperties"),
        {"prefixItems", "items", "items"}}) {
    if ((into.contains(odd) && has_any(other, {odd, first, second})) ||
        (other.contains(odd) && has_any(into, {odd, first, second})))
      cannot_enforce(path, odd, "it is combined with another schema");
  }
  Json properties = Json::object();
  for (const Json* side : {static_cast<const Json*>(&into), &other}) {
    if (!side->contains("properties")) continue;
    for (const auto& each : (*side)["properties"].items()) {
      properties[each.key()] =
          both(schema_of_property(into, each.key()), schema_of_property(other, each.key()));
    }
  }
  for (const auto& [name, value] : other.items()) {
    if (!into.contains(name)) {
      into[name] = value;
    } else if (name != "properties" && into[name] != value) {
      merge_keyword(into[name], value, name, path);
    }
  }
  if (into.contains("properties")) into["properties"] = std::move(properties);
}

void SchemaReader::merge_keyword(Json& mine, const Json& theirs, const std::string& name,
                                 const std::string& path) const {
  if (name == "type" || name == "enum") {
    mine = common_items(mine, theirs);
  } else if (name == "required") {
    mine.insert(mine.end(), theirs.begin(), theirs.end());
  } else if (name.starts_with("min") || name == "exclusiveMinimum") {
    mine = std::max(mine, theirs);
  } else if (name.starts_with("max") || name == "exclusiveMaximum") {
    mine = std::min(mine, theirs);
  } else if (name == "items" || name == "additionalProperties" || name == "propertyNames") {
    mine = both(mine, theirs);
  } else {
    cannot_enforce(path, name, "two of them apply to one value");
  }
}

}  // namespace lanewise::grammar
