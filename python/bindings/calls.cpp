#include "bindings/calls.h"

#include <algorithm>

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "bindings/arguments.h"
#include "bindings/call_cache.h"
#include "bindings/conversions.h"
#include "bindings/definitions.h"
#include "bindings/op_functions.h"
#include "bindings/places.h"
#include "bindings/specialization.h"
#include "schema/call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// Runs `record`, and then `finish`. It also calls `finish` after a kernel fault, because the
/// outputs may be partly written.
template <class Record, class Finish>
void run_and_finish(CallArguments& arguments, const Record& record, const Finish& finish) {
  try {
    arguments.run(std::ref(record));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kernel_fault) finish();
    throw;
  }
  finish();
}

/// The device for a call without arrays.
std::optional<Device> device_for(const OpFunction& function, const nb::tuple& slots) {
  const size_t count = function.op.parameters.size();
  if (!function.takes_device || slots[count].is_none()) return chosen_device();
  if (!slots[count - 1].is_none()) {
    raise_type_error(fmt::format("{}: 'out' sets the device, so 'device' cannot be given too",
                                 function.python.name));
  }
  return nb::cast<Device>(
      nb::module_::import_("lanewise._devices").attr("as_device")(slots[count]));
}

void choose_seed(const OpFunction& function, CallArguments& arguments) {
  schema::Value& seed = arguments.values()[function.op.position_of("seed")];
  if (seed.is_given()) return;
  const bool has_offset = arguments.values()[function.op.position_of("offset")].is_given();
  seed.held =
      *number_of(nb::module_::import_("lanewise._seeds")
                     .attr("seed_for")(function.python.name, has_offset, arguments.first_array(),
                                       Recorder::current() != nullptr));
}

/// The call's return value: one array, a list of arrays, or None. `result_at(i)` returns the i-th
/// array that the call allocated.
template <class ResultAt>
nb::object results_of(const OpFunction& function, const nb::tuple& slots, size_t count,
                      const ResultAt& result_at) {
  const schema::Schema& op = function.op;
  if (op.results.empty()) return nb::none();
  const nb::handle out = slots[op.parameters.size() - 1];
  if ((op.results.size() == 1 && !op.gives_list) || function.python.drops_second_result)
    return out.is_none() ? result_at(0) : nb::borrow(out);
  if (!out.is_none()) return nb::list(out);
  nb::list results;
  for (size_t i = 0; i < count; ++i) results.append(result_at(i));
  return results;
}

nb::object plan_and_run(const OpFunction& function, const nb::tuple& slots,
                        const CallSignature& signature) {
  CallArguments arguments(function.python.name, function.op, slots, device_for(function, slots),
                          Recorder::current());
  const std::span<schema::Value> values = arguments.values();
  function.adapt(values);
  if (function.python.draws_afresh) choose_seed(function, arguments);
  schema::Call call(function.op, values);
  schema::Results tensors;
  std::shared_ptr<const CachedCall> repeatable;
  const auto record = [&](Commands& commands) {
    tensors = call.record(commands);
    repeatable = signature.describe(call, commands, tensors);
  };
  run_and_finish(arguments, record, [&] {
    for (size_t i = 0; i < values.size(); ++i) {
      if (call.writes(i)) arguments.report_written(i);
    }
  });
  if (repeatable) signature.keep(std::move(repeatable));
  return results_of(function, slots, tensors.size(),
                    [&](size_t i) { return arguments.result(tensors[i]); });
}

nb::object call_op(size_t position, const nb::tuple& slots) {
  const OpFunction& function = op_function(position, slots);
  return function.in_python_terms([&] {
    const CallSignature signature(position, function, slots);
    std::vector<nb::object> arrays;
    if (const auto known = signature.find(); known && signature.run(*known, arrays))
      return results_of(function, slots, arrays.size(), [&](size_t i) { return arrays[i]; });
    try {
      return plan_and_run(function, slots, signature);
    } catch (const TracedArrayError&) {
      return nb::module_::import_("lanewise.torch_ops").attr("call_custom_op")(position, slots);
    }
  });
}

Argument kernel_argument(const schema::Given& given) {
  if (const auto* tensor = given.get_if<Tensor>()) return {given.name, *tensor};
  return {given.name, given.number("an array or a number")};
}

using Groups = std::array<int64_t, 3>;

void launch_with(CallArguments& given, const PythonKernel& kernel, const LaunchShape& shape,
                 const std::vector<bool>& is_left_out = {}) {
  const auto record = [&](Commands& commands) -> const PythonKernel& {
    commands.launch(kernel.definition, shape,
                    kernel_arguments(kernel.definition.name(), given, is_left_out));
    return kernel;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within this call
  };
  run_launch(given, std::ref(record));
}

void launch(const PythonKernel& kernel, const Groups& groups, int threads, int shared_bytes,
            const nb::dict& keywords) {
  CallArguments given(kernel.definition.name(), keywords, chosen_device(), Recorder::current());
  launch_with(given, kernel, {{groups[0], groups[1], groups[2]}, threads, shared_bytes});
}

/// Launches the kernel that `select` gives for the key of the arguments' `Specialization`.
void launch_specialized(std::string_view name, std::string_view roles, nb::handle select,
                        const Groups& groups, int threads, int shared_bytes,
                        const nb::dict& keywords) {
  CallArguments given(name, keywords, chosen_device(), Recorder::current());
  const Specialization specialization(given, keywords, roles);
  const nb::object kernel = select(specialization.key);
  launch_with(given, nb::cast<const PythonKernel&>(kernel),
              {{groups[0], groups[1], groups[2]}, threads, shared_bytes},
              specialization.is_repeated);
}

nb::bytes specialization_key(std::string_view name, std::string_view roles,
                             const nb::dict& keywords) {
  CallArguments given(name, keywords, check_device());
  return Specialization(given, keywords, roles).key;
}

}  // namespace

std::vector<Argument> kernel_arguments(std::string_view kernel, CallArguments& given,
                                       const std::vector<bool>& is_left_out) {
  const std::span<const std::string_view> names = given.names();
  std::vector<Argument> arguments;
  arguments.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (!is_left_out.empty() && is_left_out[i]) continue;
    arguments.push_back(kernel_argument({kernel, names[i], given.values()[i]}));
  }
  return arguments;
}

void run_launch(CallArguments& given, const std::function<const PythonKernel&(Commands&)>& record) {
  const PythonKernel* kernel = nullptr;
  const auto report_outputs = [&] {
    for (size_t i = 0; kernel != nullptr && i < given.names().size(); ++i) {
      if (std::ranges::count(*kernel->outputs, given.names()[i]) > 0) given.report_written(i);
    }
  };
  run_and_finish(given, [&](Commands& commands) { kernel = &record(commands); }, report_outputs);
}

void bind_calls(nb::module_& core) {
  core.def("call", &call_op);
  core.def("launch", &launch);
  core.attr("automatic_grid") = Grid::automatic().groups;
  core.def("launch_specialized", &launch_specialized);
  core.def("specialization_key", &specialization_key);
  nb::class_<RopeTables>(core, "RopeTables")
      .def(nb::init<const nb::tuple&>())
      .def("frequencies", [](RopeTables& self) { return self.on(check_device()).frequencies(); });
}

}  // namespace lanewise::python
