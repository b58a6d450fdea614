#include "cli/op_arguments.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include <nlohmann/json.hpp>

#include <lanewise/formats/npy.h>

#include "base/fail.h"
#include "base/join.h"
#include "cli/parse.h"
#include "cli/parsed_option.h"
#include "ops/catalog.h"
#include "schema/command_line.h"

namespace lanewise::cli {
namespace {

using schema::Count;
using schema::Kind;
using schema::Parameter;
using schema::Value;

/// Whether the argument is given once for each item, as files are.
bool repeats(const schema::Type& type) { return type.count == Count::list && type.can_be_tensor(); }

std::string placeholder_of(const schema::Type& type) {
  std::string one = "X";
  switch (type.kind) {
    case Kind::tensor: return "FILE";
    case Kind::packed_weights: return type.takes_tensor ? "[FORMAT:]FILE" : "FORMAT:FILE";
    case Kind::axis: return "N|none";
    case Kind::dtype: return "TYPE";
    case Kind::text: return "NAME";
    case Kind::formula:
    case Kind::epilogue: return "TEXT";
    case Kind::integer: one = "N"; break;
    default: break;
  }
  if (type.takes_tensor) return one + "|FILE";
  return type.count == Count::one ? one : one + ",...";
}

std::string help_of(const Parameter& parameter, const schema::Spelling& spelling) {
  std::string help = (spelling.turns_off ? "Turns off: " : "") + std::string(parameter.help);
  if (!parameter.choices.empty()) help += " One of " + join(parameter.choices, ", ") + ".";
  const auto* number = std::get_if<Scalar>(&parameter.default_value.held);
  if (number != nullptr && !parameter.is_required)
    help += fmt::format(" The default is {:g}.", number->to_double());
  return help;
}

std::vector<std::string> items_of(const std::string& list) {
  std::istringstream stream(list + ",");
  std::vector<std::string> items;
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

Value integers_of(const nlohmann::json& json, int depth) {
  if (json.is_number_unsigned()) return {Scalar(json.get<uint64_t>())};
  if (json.is_number_integer()) return {Scalar(json.get<int64_t>())};
  if (!json.is_array() || depth == 2) return {};
  Value::List items;
  for (const nlohmann::json& item : json) {
    if (!items.emplace_back(integers_of(item, depth + 1)).is_given()) return {};
  }
  return {std::move(items)};
}

/// "3", "1,2", or as Python prints lists and tuples: "(3,)" or "((1, 2), (0, 0))".
Value parse_nested(const std::string& text) {
  std::string list = "[" + text + "]";
  std::erase(list, ' ');
  std::ranges::replace(list, '(', '[');
  std::ranges::replace(list, ')', ']');
  for (size_t at = 0; (at = list.find(",]")) != std::string::npos;) list.erase(at, 1);
  const auto json = nlohmann::json::parse(list, nullptr, false);
  const bool is_lone = json.is_array() && json.size() == 1 && !text.ends_with(',');
  Value value = integers_of(is_lone ? json.front() : json, 0);
  if (!value.is_given()) refuse("'{}' is not like 3, 1,2 or \"((1, 2), (0, 0))\"", text);
  return value;
}

Scalar parse_one_number(const schema::Type& type, const std::string& text) {
  if (type.kind == Kind::number || type.dtype == f64) return parse_number(text);
  if (type.dtype == f32) return parse_f32(text);
  return Scalar::from_bits(type.dtype, parse_integer_bits(text, type.dtype));
}

Value parse_numbers(const schema::Type& type, const std::string& text) {
  if (type.count == Count::nested) return parse_nested(text);
  if (type.count == Count::one || repeats(type)) return {parse_one_number(type, text)};
  Value::List items;
  if (type.kind == Kind::integer) {
    for (const int64_t item : parse_dims(text)) items.push_back({Scalar(item)});
  } else {
    for (const std::string& item : items_of(text)) items.push_back({parse_one_number(type, item)});
  }
  return {std::move(items)};
}

bool exists(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

}  // namespace

OpArguments::OpArguments(const schema::Schema& op, CLI::App& command)
    : op_(op), given_(op.parameters.size()) {
  for (size_t i = 0; i < op.parameters.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    if (parameter.access == schema::Access::write || parameter.type.is_mod()) continue;
    if (parameter.type.kind != Kind::rope_table) {
      add(command, op, i, given_[i]);
      continue;
    }
    const schema::Schema& table = ops::rope_table_schema();
    table_options_.resize(table.parameters.size());
    for (size_t j = 0; j < table.parameters.size(); ++j) add(command, table, j, table_options_[j]);
  }
}

void OpArguments::add(CLI::App& command, const schema::Schema& owner, size_t position,
                      Words& words) {
  const Parameter& parameter = owner.parameters[position];
  const schema::Spelling spelling = schema::spelling_of(owner, position);
  const std::string help = help_of(parameter, spelling);
  if (parameter.type.kind == Kind::flag) {
    command.add_flag_callback(
        spelling.option, [&words, on = !spelling.turns_off] { words = {{.value = {on}}}; }, help);
    return;
  }
  std::string names = spelling.option;
  if (spelling.is_positional)
    names = std::string(parameter.name) + (names.empty() ? "" : "," + names);
  const auto store = [this, &parameter, &words](const std::string& text) {
    words.push_back(parse(parameter, text));
  };
  CLI::Option& option = *add_parsed_option(command, names, help, store);
  // A RoPE table's size is required in its schema, but here it defaults to the rotated tensor's
  // last extent.
  option.type_name(placeholder_of(parameter.type))
      ->required(parameter.is_required && &owner == &op_);
  if (!repeats(parameter.type)) return;
  option.multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (spelling.is_positional) option.expected(1, -1)->allow_extra_args();
}

OpArguments::Word OpArguments::parse(const Parameter& parameter, const std::string& text) {
  const schema::Type& type = parameter.type;
  if (type.kind == Kind::packed_weights) {
    const size_t colon = text.find(':');
    if (colon != std::string::npos && !exists(text)) {
      return {.files = items_of(text.substr(colon + 1)),
              .format = WeightFormat::named(text.substr(0, colon))};
    }
    if (!type.takes_tensor) refuse("'{}' is not a format and its files, such as q8_0:w.npy", text);
    return {.files = {text}};
  }
  if (type.kind == Kind::tensor ||
      (type.takes_tensor && (text == "-" || text.ends_with(".npy") || exists(text)))) {
    return {.files = {text}};
  }
  const bool is_text = type.kind == Kind::text || type.kind == Kind::dtype ||
                       type.kind == Kind::formula || type.kind == Kind::epilogue ||
                       (type.kind == Kind::axis && text == schema::no_axis);
  if (!is_text) return {parse_numbers(type, text)};
  if (type.kind == Kind::dtype) parse_dtype(text);
  const Value value{std::string_view(texts_.emplace_back(text))};
  if (!parameter.choices.empty())
    schema::Given{op_.name, parameter.name, value, parameter.choices}.choice();
  return {value};
}

Value OpArguments::load(const Word& word, Commands& commands, Progress& progress) {
  if (word.value.is_given()) return word.value;
  std::vector<Tensor> tensors;
  for (const std::string& file : word.files) {
    const std::string path = file == "-" ? "/dev/stdin" : file;
    progress.show("reading " + path);
    tensors.push_back(read_npy(path).to(commands.device()));
  }
  if (!word.format) return {tensors.front()};
  return {&weights_.emplace_back(pack_weights(commands, *word.format, tensors))};
}

const RopeTable& OpArguments::make_table(const Device& device, const Tensor& rotated) {
  const schema::Parameters& parameters = ops::rope_table_schema().parameters;
  std::vector<schema::NamedValue> options;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!table_options_[i].empty()) {
      options.push_back({parameters[i].name, table_options_[i].front().value});
    } else if (parameters[i].name == "size") {
      options.push_back({"size", {Scalar(rotated.extent(-1))}});
    }
  }
  return table_.emplace(ops::make_rope_table(device, options));
}

std::vector<Value> OpArguments::load(Commands& commands, Progress& progress) {
  std::vector<Value> values(given_.size());
  for (size_t i = 0; i < values.size(); ++i) {
    Value::List items;
    for (const Word& word : given_[i]) items.push_back(load(word, commands, progress));
    if (!items.empty()) values[i] = repeats(op_.parameters[i].type) ? Value{items} : items.front();
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const Parameter& parameter = op_.parameters[i];
    if (parameter.type.kind != Kind::rope_table) continue;
    const auto& rotated = std::get<Tensor>(values[op_.position_of(parameter.rotated)].held);
    values[i] = {&make_table(commands.device(), rotated)};
  }
  return values;
}

}  // namespace lanewise::cli
