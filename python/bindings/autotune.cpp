#include <array>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <lanewise/autotune/autotuner.h>

#include "bindings/calls.h"
#include "bindings/places.h"
#include "bindings/specialization.h"
#include "bindings/unlocked.h"
#include "ir/function.h"

namespace lanewise::python {
namespace {

/// A Python kernel whose `InvalidKernelError` arrives as the library's own error, by which the
/// tuner knows a configuration that does not fit.
class ConfigurationBody final : public KernelDef::Body {
 public:
  explicit ConfigurationBody(KernelDef kernel) : kernel_(std::move(kernel)) {}

  std::string_view name() const override { return kernel_.name(); }
  const void* family() const override { return nullptr; }
  bool has_same_spec(const Body& relative) const override { return this == &relative; }

  ir::Function trace(const Target& target) const override {
    try {
      return kernel_.body()->trace(target);
    } catch (const nb::python_error& error) {
      const Locked locked;
      if (!error.matches(nb::module_::import_("lanewise._errors").attr("InvalidKernelError")))
        throw;
      throw Error(ErrorCode::invalid_kernel, nb::str(error.value()).c_str());
    }
  }

 private:
  KernelDef kernel_;
};

struct PythonTuner {
  std::vector<PythonKernel> kernels;
  Autotuner tuner;
};

void construct_tuner(PythonTuner* self, const std::vector<std::string>& names,
                     std::vector<PythonKernel> kernels, std::optional<std::vector<std::string>> key,
                     std::vector<std::string> unchecked, std::optional<double> tolerance) {
  std::vector<Configuration> configurations;
  for (size_t i = 0; i < kernels.size(); ++i) {
    configurations.push_back(
        {names.at(i), KernelDef(std::make_shared<ConfigurationBody>(kernels[i].definition))});
  }
  Autotuner tuner(std::move(configurations), {std::move(key), std::move(unchecked), tolerance});
  std::construct_at(self, PythonTuner{std::move(kernels), std::move(tuner)});
}

/// One call of an autotuned kernel. `select` takes the key of the arguments' `Specialization`, and
/// returns the tuner. `shape_of` gives a configuration's groups, threads and shared bytes.
struct TunedCall {
  TunedCall(std::string_view name, std::string_view roles, nb::handle select, nb::handle shape_of,
            const nb::dict& keywords, Recorder* recorder)
      : given(name, keywords, chosen_device(), recorder),
        specialization(given, keywords, roles),
        selected(select(specialization.key)),
        shape(shape_of),
        tuner(nb::cast<const PythonTuner&>(selected)),
        arguments(kernel_arguments(name, given, specialization.is_repeated)) {}

  LaunchShape operator()(size_t configuration) const {
    const Locked locked;
    const auto [groups, threads, shared_bytes] =
        nb::cast<std::tuple<std::array<int64_t, 3>, int, int>>(shape(configuration));
    return {{groups[0], groups[1], groups[2]}, threads, shared_bytes};
  }

  CallArguments given;
  Specialization specialization;
  nb::object selected;
  nb::handle shape;
  const PythonTuner& tuner;
  std::vector<Argument> arguments;
};

void launch_tuned(std::string_view name, std::string_view roles, nb::handle select,
                  nb::handle shape_of, const nb::dict& keywords) {
  TunedCall call(name, roles, select, shape_of, keywords, Recorder::current());
  run_launch(call.given, [&](Commands& commands) -> const PythonKernel& {
    return call.tuner.kernels[call.tuner.tuner.launch(commands, std::cref(call), call.arguments,
                                                      [&] { return call.given.await_arrays(); })];
  });
}

/// The trials as (position, seconds, skipped), whether they came from disk, and their table.
nb::tuple tune(std::string_view name, std::string_view roles, nb::handle select,
               nb::handle shape_of, const nb::dict& keywords) {
  const TunedCall call(name, roles, select, shape_of, keywords, nullptr);
  const Ranking ranking = [&] {
    const Unlocked unlocked(call.given.device());
    if (!call.given.await_arrays())
      throw std::runtime_error(std::string(name) +
                               ": tune() cannot run during a CUDA graph's capture");
    return call.tuner.tuner.tune(call.given.device(), std::cref(call), call.arguments);
  }();
  nb::list trials;
  for (const Trial& trial : ranking.trials)
    trials.append(nb::make_tuple(trial.configuration, trial.seconds, trial.skipped));
  return nb::make_tuple(trials, ranking.is_from_disk, ranking.to_string());
}

}  // namespace

void bind_autotune(nb::module_& core) {
  nb::class_<PythonTuner>(core, "Autotuner")
      .def("__init__", &construct_tuner, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg().none());
  core.def("launch_tuned", &launch_tuned);
  core.def("tune", &tune);
}

}  // namespace lanewise::python
