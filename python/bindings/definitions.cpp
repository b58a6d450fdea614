#include <memory>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <lanewise/codegen/inspect.h>
#include <lanewise/dsl/kernel.h>
#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/matmul.h>

#include "bindings/operand.h"
#include "bindings/unlocked.h"

namespace lanewise::python {
namespace {

/// A Python function that the library may call and drop on any thread, without the GIL. The
/// reference is weak, because the garbage collector cannot see a cycle that runs through C++.
class Callback {
 public:
  explicit Callback(nb::handle function)
      : weak_(nb::weakref(function).release().ptr(), [](PyObject* weak) {
          if (!nb::is_alive()) return;
          const nb::gil_scoped_acquire locked;
          Py_DECREF(weak);
        }) {}

  void operator()(Kernel& /*kernel*/) const {
    const nb::gil_scoped_acquire locked;
    function()(CurrentKernel{});
  }

  Val operator()(const std::vector<Val>& inputs) const {
    const nb::gil_scoped_acquire locked;
    nb::list arguments;
    for (const Val& input : inputs) arguments.append(Val(input));
    const nb::object result = function()(*arguments);
    if (OperandLike::accepts(result)) return OperandLike{result}.value();
    raise_type_error("the function must return a value, but returned a " + type_name_of(result));
  }

  Val operator()(const Val& sums, const std::vector<Val>& operands) const {
    std::vector<Val> inputs{sums};
    for (const Val& operand : operands) inputs.push_back(operand);
    return (*this)(inputs);
  }

 private:
  nb::object function() const { return nb::handle(weak_.get())(); }

  std::shared_ptr<PyObject> weak_;
};

template <std::string (*Inspect)(const KernelDef&, const Target&)>
std::string inspect(const KernelDef& kernel, std::string_view target) {
  const Unlocked unlocked;
  return Inspect(kernel, Target::named(target));
}

}  // namespace

void bind_definitions(nb::module_& core) {
  nb::class_<KernelDef>(core, "KernelDef")
      .def("__init__",
           [](KernelDef* self, std::string_view name, nb::handle function) {
             std::construct_at(self, define_kernel(name, Callback(function)));
           })
      .def("ir", &inspect<kernel_ir>)
      .def("source", &inspect<kernel_source>);
  nb::class_<Formula>(core, "Formula")
      .def(
          "__init__",
          [](Formula* self, const std::string& name, int inputs, nb::handle function,
             std::optional<DType> dtype) {
            std::construct_at(self, inputs, Callback(function), Formula::Options{name, dtype});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<Epilogue>(core, "Epilogue").def("__init__", [](Epilogue* self, nb::handle function) {
    std::construct_at(self, Callback(function));
  });
}

}  // namespace lanewise::python
