#include "grammar/schema_choices.h"

#include <algorithm>
#include <array>
#include <set>

#include "grammar/schema_scalars.h"

namespace lanewise::grammar {
namespace {

/// Proves that no value which is written for one flat schema matches another.
class Exclusion {
 public:
  Exclusion(SchemaReader& reader, const std::string& path) : reader_(reader), path_(path) {}

  Json flat(const Json& schema) const {
    std::string path = path_;
    return reader_.flatten(schema, path);
  }

  bool holds(const Json& written, const Json& other, int depth = 0) const {
    constexpr int deepest = 4;
    reader_.charge(1);
    if (written == false || other == false) return true;
    if (depth > deepest) return false;
    if (keyword_of_choice(written) != nullptr) {
      return std::ranges::all_of(alternatives_of(reader_, written), [&](const Json& each) {
        return holds(flat(each), other, depth + 1);
      });
    }
    if (keyword_of_choice(other) != nullptr) {
      return std::ranges::all_of(alternatives_of(reader_, other), [&](const Json& each) {
        return holds(written, flat(each), depth + 1);
      });
    }
    if (written.contains("enum")) return holds_for_values(written["enum"], other);
    const std::vector<std::string> types = types_to_write(written);
    return !types.empty() && std::ranges::all_of(types, [&](const std::string& type) {
      return !may_have_type(other, type) ||
             (type == "object" && holds_for_objects(written, other, depth));
    });
  }

 private:
  bool holds_for_values(const Json& values, const Json& other) const {
    const Json none = Json::array();
    const Json& listed = member_or(other, "enum", none);
    reader_.charge(std::ssize(values) + std::ssize(listed));
    const std::set<nlohmann::json> theirs(listed.begin(), listed.end());
    return std::ranges::none_of(values, [&](const Json& value) {
      return admits_type_of(other, value) && (!other.contains("enum") || theirs.contains(value));
    });
  }

  static bool may_have_type(const Json& flat, const std::string& type) {
    const bool is_numeric = type == "number" || type == "integer";
    if (flat.contains("type") &&
        std::ranges::count(flat["type"], Json(is_numeric ? "integer" : type)) == 0)
      return false;
    return !flat.contains("enum") || std::ranges::any_of(flat["enum"], [&](const Json& value) {
      return is_numeric ? value.is_number() : value.type_name() == type;
    });
  }

  bool holds_for_objects(const Json& written, const Json& other, int depth) const {
    const Json none = Json::array();
    const Json& required = member_or(written, "required", none);
    const Json& properties = member_or(written, "properties", none);
    if (written.contains("patternProperties") || written.contains("propertyNames") ||
        other.contains("patternProperties"))
      return false;
    for (const Json& name : member_or(other, "required", none)) {
      reader_.charge(1 + std::ssize(properties) / 16);
      const bool is_named =
          properties.contains(name.get<std::string>()) || std::ranges::count(required, name) > 0;
      if (!is_named && !has_open_properties(written)) return true;
    }
    // A discriminator is the usual proof and a cheap one, so constants go first.
    for (const bool wants_constant : {true, false}) {
      for (const Json& name : required) {
        reader_.charge(1 + std::ssize(properties) / 16);
        const Json& own = member_or(properties, name, none);
        if ((own.contains("const") || own.contains("enum")) == wants_constant &&
            holds(flat(schema_of_property(written, name)), flat(schema_of_property(other, name)),
                  depth + 1))
          return true;
      }
    }
    return false;
  }

  SchemaReader& reader_;
  const std::string& path_;
};

}  // namespace

std::vector<std::string> types_to_write(const Json& flat) {
  std::set<std::string> types;
  if (flat.contains("type")) {
    types = flat["type"].get<std::set<std::string>>();
    if (types.contains("number")) types.erase("integer");
    return {types.begin(), types.end()};
  }
  for (const auto& each : flat.items()) {
    const std::string& name = each.key();
    if (name.find("ropert") != std::string::npos || name == "required") {
      types.insert("object");
    } else if (name.ends_with("tems")) {
      types.insert("array");
    } else if (name.ends_with("imum") || name == "multipleOf") {
      types.insert("number");
    } else {
      types.insert("string");
    }
  }
  return {types.begin(), types.end()};
}

bool has_open_properties(const Json& flat) {
  return flat.contains("additionalProperties") ? flat["additionalProperties"] != false
                                               : !flat.contains("properties");
}

const char* keyword_of_choice(const Json& flat) {
  if (flat.contains("anyOf")) return "anyOf";
  return flat.contains("oneOf") ? "oneOf" : nullptr;
}

std::vector<Json> alternatives_of(SchemaReader& reader, const Json& flat) {
  const char* keyword = keyword_of_choice(flat);
  Json rest = flat;
  rest.erase(keyword);
  reader.charge(std::ssize(flat[keyword]) * std::ssize(rest.dump()) / 8);
  std::vector<Json> alternatives;
  for (const Json& each : flat[keyword]) alternatives.push_back(both(rest, each));
  return alternatives;
}

bool are_exclusive(SchemaReader& reader, const std::vector<Json>& alternatives,
                   const std::string& path) {
  const Exclusion exclusion(reader, path);
  std::vector<Json> flat;
  for (const Json& each : alternatives) flat.push_back(exclusion.flat(each));
  for (const Json& written : flat) {
    for (const Json& other : flat) {
      if (&written != &other && !exclusion.holds(written, other)) return false;
    }
  }
  return true;
}

}  // namespace lanewise::grammar
