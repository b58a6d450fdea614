#include <array>

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/visit_number.h"
#include "bindings/parts.h"
#include "ops/catalog.h"
#include "schema/command_line.h"

// The schemas as dicts, whose keys are the fields of the classes in lanewise/_schemas.py.

namespace lanewise::python {
namespace {

using namespace nb::literals;

template <class... Fields>
nb::object dict_of(Fields&&... fields) {
  return nb::handle(&PyDict_Type)(std::forward<Fields>(fields)...);
}

nb::object plain_object(const schema::Value& value) {
  if (const auto* number = std::get_if<Scalar>(&value.held))
    return visit_number(*number, [](auto each) { return nb::cast(each); });
  if (const auto* flag = std::get_if<bool>(&value.held)) return nb::bool_(*flag);
  if (const auto* text = std::get_if<std::string_view>(&value.held)) return nb::cast(*text);
  return nb::none();
}

nb::dict plain_objects(const std::vector<schema::NamedValue>& values) {
  nb::dict objects;
  for (const auto& [name, value] : values) objects[nb::cast(name)] = plain_object(value);
  return objects;
}

nb::object describe(const schema::Schema& op, size_t position) {
  constexpr std::array kinds{"tensor",  "number",   "integer",   "real",           "flag",
                             "axis",    "text",     "dtype",     "packed_weights", "rope_table",
                             "formula", "epilogue", "score_mod", "mask_mod"};
  constexpr std::array counts{"one", "list", "nested"};
  const schema::Parameter& each = op.parameters[position];
  const schema::Spelling spelling = schema::spelling_of(op, position);
  return dict_of(
      "name"_a = each.name, "help"_a = each.help,
      "kind"_a = kinds.at(static_cast<size_t>(each.type.kind)), "dtype"_a = each.type.dtype,
      "items"_a = counts.at(static_cast<size_t>(each.type.count)),
      "takes_tensor"_a = each.type.takes_tensor, "default"_a = plain_object(each.default_value),
      "is_required"_a = each.is_required, "is_positional"_a = each.is_positional,
      "is_written"_a = each.access != schema::Access::read, "updating_flag"_a = each.updating_flag,
      "choices"_a = each.choices,
      "python_name"_a = each.python_name.empty() ? each.name : each.python_name,
      "bundle"_a = each.bundle.argument, "bundle_type"_a = each.bundle.tuple,
      "is_file"_a = spelling.is_positional, "option"_a = spelling.option,
      "output_option"_a = spelling.output_option);
}

nb::object describe(const schema::PythonFunction& function) {
  return dict_of("name"_a = function.name, "summary"_a = function.summary,
                 "positional"_a = function.positional, "fixed"_a = plain_objects(function.fixed),
                 "defaults"_a = plain_objects(function.defaults),
                 "result_tuple"_a = function.result_tuple,
                 "drops_second_result"_a = function.drops_second_result,
                 "draws_afresh"_a = function.draws_afresh);
}

nb::object describe(const schema::Schema& op, std::string_view family) {
  nb::list parameters;
  for (size_t i = 0; i < op.parameters.size(); ++i) parameters.append(describe(op, i));
  nb::list functions;
  for (const schema::PythonFunction& function : op.python) functions.append(describe(function));
  std::vector<std::string> result_options{"-o"};
  if (op.results.size() > 1) result_options.push_back(schema::output_option_of(op.results[1]));
  return dict_of(
      "name"_a = op.name, "family"_a = family, "summary"_a = op.summary, "details"_a = op.details,
      "results"_a = op.results, "result_options"_a = result_options, "gives_list"_a = op.gives_list,
      "creates"_a = op.creates(), "parameters"_a = parameters, "functions"_a = functions);
}

}  // namespace

void bind_descriptions(nb::module_& core) {
  core.def("describe_ops", [] {
    nb::list described;
    for (const schema::Family& family : ops::families()) {
      for (const schema::Schema& op : family.ops) described.append(describe(op, family.title));
    }
    return described;
  });
  core.def("describe_rope_table", [] { return describe(ops::rope_table_schema(), ""); });
}

}  // namespace lanewise::python
