#include "text/chat/tools.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <span>
#include <utility>

#include "base/fail.h"
#include "text/jinja/printing.h"

namespace lanewise::text {
namespace {

using jinja::Value;

/// Undefined if it is not an object with that member.
Value member_of(const Value& object, std::string_view key) {
  const Value* found = object.if_dict() != nullptr ? object.dict().find(key) : nullptr;
  return found != nullptr ? *found : Value();
}

std::span<const Value> items_in(const Value& list) {
  return list.if_list() != nullptr ? list.if_list()->items() : std::span<const Value>();
}

std::string_view string_in(const Value& value) {
  return value.if_text() != nullptr ? value.text().bytes() : std::string_view();
}

ValueTypes types_named(const Value& name) {
  using namespace value_type;
  constexpr auto names =
      std::to_array<std::pair<std::string_view, ValueTypes>>({{"string", string},
                                                              {"integer", integer},
                                                              {"number", integer | fraction},
                                                              {"boolean", boolean},
                                                              {"null", null},
                                                              {"array", array},
                                                              {"object", object}});
  for (const auto& [known, types] : names) {
    if (known == string_in(name)) return types;
  }
  return any;
}

ValueTypes type_of_constant(const Value& value) {
  if (value.if_text() != nullptr) return value_type::word;
  if (value.is_bool()) return value_type::boolean;
  if (value.is_number()) return value_type::integer | value_type::fraction;
  if (value.is_none()) return value_type::null;
  return value.if_list() != nullptr ? value_type::array : value_type::object;
}

/// Those that its "type" names. Without one, they are those that its other keywords speak of.
ValueTypes stated_types(const Value& schema) {
  using namespace value_type;
  constexpr ValueTypes number = integer | fraction;
  constexpr auto hints =
      std::to_array<std::pair<std::string_view, ValueTypes>>({{"properties", object},
                                                              {"required", object},
                                                              {"additionalProperties", object},
                                                              {"items", array},
                                                              {"prefixItems", array},
                                                              {"pattern", string},
                                                              {"minLength", string},
                                                              {"maxLength", string},
                                                              {"minimum", number},
                                                              {"maximum", number}});
  if (const Value* type = schema.dict().find("type")) return types_named(*type);
  ValueTypes types = 0;
  for (const auto& [keyword, its_types] : hints) {
    if (schema.dict().find(keyword) != nullptr) types |= its_types;
  }
  return types != 0 ? types : any;
}

/// Finds the types of a tool's parameters. It visits each part of the schema once.
class SchemaTypes {
 public:
  SchemaTypes(Value root, bool is_strict) : root_(std::move(root)), is_strict_(is_strict) {}

  ValueTypes of(const Value& schema, int depth = 0) {
    if (schema.if_dict() == nullptr || depth > deepest) return value_type::any;
    // A schema that refers to itself adds nothing on the second visit.
    const auto [known, is_new] = types_.try_emplace(schema.if_dict(), 0);
    if (is_new) known->second = find_types(schema, depth + 1);
    return known->second;
  }

  void add_parameters(const Value& schema, Tool& tool, int depth = 0) {
    if (schema.if_dict() == nullptr || depth > deepest || !listed_.insert(schema.if_dict()).second)
      return;
    if (const Value properties = member_of(schema, "properties"); properties.if_dict()) {
      for (const auto& [key, property] : properties.dict().entries())
        tool.parameters[key.text().bytes()] |= of(property);
    }
    if (const Value others = member_of(schema, "additionalProperties"); others.if_dict())
      tool.other_parameters = of(others);
    add_parameters(referent(schema), tool, depth + 1);
    for (const char* keyword : {"anyOf", "oneOf", "allOf"}) {
      const Value parts = member_of(schema, keyword);
      for (const Value& part : items_in(parts)) add_parameters(part, tool, depth + 1);
    }
  }

 private:
  static constexpr int deepest = 100;

  /// What its "$ref" points at within the root.
  Value referent(const Value& schema) const {
    const Value reference = member_of(schema, "$ref");
    const std::string_view pointer = string_in(reference);
    if (pointer != "#" && !pointer.starts_with("#/")) return {};
    Value found = root_;
    for (const auto step : pointer | std::views::split('/') | std::views::drop(1)) {
      std::string key;
      for (auto c = step.begin(); c != step.end(); ++c)
        key += *c != '~' || c + 1 == step.end() ? *c : *++c == '1' ? '/' : '~';
      found = member_of(found, key);
    }
    return found;
  }

  ValueTypes find_types(const Value& schema, int depth) {
    const auto of_part = [&](const Value& part) { return of(part, depth); };
    const auto any_of = [&](std::string_view keyword, const auto& types_of_item) {
      const Value list = member_of(schema, keyword);
      ValueTypes types = items_in(list).empty() ? value_type::any : 0;
      for (const Value& item : items_in(list)) types |= types_of_item(item);
      return types;
    };
    ValueTypes types = stated_types(schema) & any_of("type", types_named) &
                       any_of("enum", type_of_constant) & any_of("anyOf", of_part) &
                       any_of("oneOf", of_part) & of_part(referent(schema));
    const Value parts = member_of(schema, "allOf");
    for (const Value& part : items_in(parts)) types &= of_part(part);
    if (const Value* constant = schema.dict().find("const")) types &= type_of_constant(*constant);
    // The grammar allows blanks around a string that it constrains, and they are no part of it.
    const auto has = [&](std::string_view keyword) {
      return schema.dict().find(keyword) != nullptr;
    };
    if (has("pattern") || has("format") || (is_strict_ && (has("minLength") || has("maxLength"))))
      types &= ~value_type::text;
    if (member_of(schema, "nullable").is_true()) types |= value_type::null;
    return types;
  }

  Value root_;
  bool is_strict_;
  std::map<const jinja::Dict*, ValueTypes> types_;
  std::set<const jinja::Dict*> listed_;
};

/// The schema, which says that the arguments are an object if it leaves their type open.
Value schema_of_arguments(const Value& parameters) {
  jinja::Dict schema = parameters.if_dict() != nullptr ? parameters.dict() : jinja::Dict();
  if (schema.entries().empty()) schema.set("properties", jinja::Dict());
  constexpr std::array typing = {"type", "$ref", "anyOf", "oneOf", "allOf", "const", "enum"};
  if (std::ranges::none_of(typing, [&](const char* keyword) { return schema.find(keyword); }))
    schema.set("type", jinja::Text("object"));
  return schema;
}

}  // namespace

ValueTypes Tool::types_of(std::string_view parameter) const {
  const auto found = parameters.find(parameter);
  const ValueTypes types = found != parameters.end() ? found->second : other_parameters;
  return types != 0 ? types : value_type::any;
}

std::vector<Tool> read_tools(std::string_view json) {
  const Value list = json.empty() ? nullptr : jinja::from_json("'tools'", json);
  if (!list.is_none() &&
      (list.if_list() == nullptr || !std::ranges::all_of(items_in(list), &Value::if_dict)))
    refuse("'tools' must be a list of JSON objects");
  std::vector<Tool> tools;
  for (const Value& item : items_in(list)) {
    const Value function = item.dict().find("function") ? member_of(item, "function") : item;
    Tool tool{.name = std::string(string_in(member_of(function, "name")))};
    if (tool.name.empty()) continue;
    const Value schema = schema_of_arguments(member_of(function, "parameters"));
    const jinja::JsonStyle style{.item_separator = jinja::Text(","),
                                 .key_separator = jinja::Text(":")};
    tool.schema = as_json(schema, style).bytes();
    tool.is_strict = member_of(function, "strict").is_true();
    SchemaTypes types(schema, tool.is_strict);
    tool.takes_object = (types.of(schema) & value_type::object) != 0;
    types.add_parameters(schema, tool);
    tools.push_back(std::move(tool));
  }
  return tools;
}

const Tool* find_tool(const std::vector<Tool>& tools, std::string_view name) {
  const auto found = std::ranges::find(tools, name, &Tool::name);
  return found != tools.end() ? &*found : nullptr;
}

}  // namespace lanewise::text
