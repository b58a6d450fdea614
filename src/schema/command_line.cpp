#include "schema/command_line.h"

#include <algorithm>

namespace lanewise::schema {
namespace {

std::string as_option(std::string_view name) {
  std::string option = "--" + std::string(name);
  std::ranges::replace(option, '_', '-');
  return option;
}

bool is_file(const Parameter& parameter) {
  return parameter.is_positional && parameter.type.can_be_tensor();
}

}  // namespace

std::string output_option_of(std::string_view result) { return as_option(result) + "-out"; }

Spelling spelling_of(const Schema& op, size_t position) {
  const Parameter& parameter = op.parameters[position];
  Spelling spelling;
  if (parameter.access != Access::read) spelling.output_option = output_option_of(parameter.name);
  if (parameter.access == Access::write || parameter.type.is_mod()) return spelling;

  // A positional list consumes all remaining files, so only the last file parameter can be one.
  const std::span all(op.parameters);
  spelling.is_positional =
      is_file(parameter) && (parameter.type.count == Count::one ||
                             std::ranges::none_of(all.subspan(position + 1), is_file));
  const bool may_follow_a_gap =
      std::ranges::any_of(all.first(position + 1),
                          [](const Parameter& each) { return is_file(each) && !each.is_required; });
  if (spelling.is_positional && !may_follow_a_gap) return spelling;

  const auto* flag = std::get_if<bool>(&parameter.default_value.held);
  spelling.turns_off = flag != nullptr && *flag;
  spelling.option = !parameter.flag_name.empty() ? as_option(parameter.flag_name)
                    : spelling.turns_off         ? as_option("no_" + std::string(parameter.name))
                                                 : as_option(parameter.name);
  return spelling;
}

}  // namespace lanewise::schema
