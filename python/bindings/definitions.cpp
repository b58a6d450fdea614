#include "bindings/definitions.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <lanewise/codegen/inspect.h>
#include <lanewise/dsl/kernel.h>
#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/epilogue.h>

#include "base/fail.h"
#include "bindings/epilogue_site.h"
#include "bindings/operand.h"
#include "bindings/unlocked.h"
#include "dsl/trace.h"
#include "ir/analysis/bounds.h"
#include "ops/attention/mod_program.h"

namespace lanewise::python {
namespace {

/// An RAII marker that the current trace is inside the function of a `Formula` or an `Epilogue`.
class InFormula {
 public:
  InFormula() : outer_(std::exchange(trace(), dsl::Trace::current())) {}
  InFormula(const InFormula&) = delete;
  InFormula& operator=(const InFormula&) = delete;
  ~InFormula() { trace() = outer_; }

  static const dsl::Trace*& trace() {
    thread_local const dsl::Trace* innermost = nullptr;
    return innermost;
  }

 private:
  const dsl::Trace* outer_;
};

/// A Python function that the library may call and drop on any thread, without the GIL. The
/// reference is weak, because the garbage collector cannot see a cycle that runs through C++.
class Callback {
 public:
  explicit Callback(nb::handle function)
      : weak_(nb::weakref(function).release().ptr(), [](PyObject* weak) {
          if (!nb::is_alive()) return;
          const Locked locked;
          Py_DECREF(weak);
        }) {}

  /// Traces a kernel, and adds the names of the parameters that it may write to `outputs`.
  void trace_kernel(std::vector<std::string>& outputs) const {
    const Locked locked;
    function()(CurrentKernel{});
    for (const ir::Symbol& symbol : dsl::Trace::current()->builder().signature().symbols) {
      const bool is_output = symbol.kind == ir::SymbolKind::view && symbol.access != Access::in;
      if (is_output && std::ranges::count(outputs, symbol.name) == 0)
        outputs.push_back(symbol.name);
    }
  }

  Val operator()(const std::vector<Val>& inputs) const {
    const Locked locked;
    return value_of(call({}, inputs));
  }

  Val operator()(const Val& sums, const std::vector<Val>& operands) const {
    const Locked locked;
    return value_of(call(nb::list(nb::make_tuple(Val(sums))), operands));
  }

  /// `Result` is `Val`, or void for an epilogue that stores.
  template <class Result>
  Result at_site(const EpilogueSite& site, const Val& sums,
                 const std::vector<Val>& operands) const {
    const Locked locked;
    const auto held = std::make_shared<const EpilogueSite>(site);
    const nb::object result = call(nb::list(nb::make_tuple(PythonSite{held}, Val(sums))), operands);
    if constexpr (!std::is_void_v<Result>) {
      return value_of(result);
    } else if (!result.is_none()) {
      raise_type_error("an epilogue that stores must return nothing, but returned a " +
                       type_name_of(result));
    }
  }

 private:
  nb::object call(nb::list arguments, const std::vector<Val>& more) const {
    const InFormula in_formula;
    for (const Val& input : more) arguments.append(Val(input));
    return function()(*arguments);
  }

  static Val value_of(const nb::object& result) {
    if (OperandLike::accepts(result)) return OperandLike{result}.value();
    raise_type_error("the function must return a value, but returned a " + type_name_of(result));
  }

  nb::object function() const { return nb::handle(weak_.get())(); }

  std::shared_ptr<PyObject> weak_;
};

template <std::string (*Inspect)(const KernelDef&, const Target&)>
std::string inspect(const PythonKernel& kernel, std::string_view target) {
  const Unlocked unlocked;
  return Inspect(kernel.definition, Target::named(target));
}

PythonKernel define_python_kernel(std::string_view name, nb::handle function) {
  const auto outputs = std::make_shared<std::vector<std::string>>();
  const auto trace = [outputs, callback = Callback(function)](Kernel& /*kernel*/) {
    callback.trace_kernel(*outputs);
  };
  return {define_kernel(name, trace), outputs};
}

Epilogue python_epilogue(nb::handle function, bool takes_site, bool halves, bool stores) {
  const Callback callback(function);
  if (!takes_site) return Epilogue(callback);
  if (stores)
    return Epilogue::storing(std::bind_front(&Callback::at_site<void>, callback), {halves});
  return Epilogue::at_site(std::bind_front(&Callback::at_site<Val>, callback), {halves});
}

/// Binds the trace queries that lanewise/_bodies.py and the other trace checks use.
void add_trace_queries(nb::module_& core) {
  core.def("can_use",
           [](const Val& value) { return dsl::Trace::at(SourceLocation{}).can_use(value); });
  core.def("can_use",
           [](const Var& value) { return dsl::Trace::at(SourceLocation{}).can_use(value); });
  core.def("promoted", &dsl::promoted);
  core.def("is_same_value", &dsl::Trace::is_same_node);
  core.def("reject", [](nb::handle file, int line, const std::string& problem) {
    dsl::Trace::at(python_location(file, line)).reject(problem);
  });
}

/// Binds what the interpreter of `@lw.jit` needs besides the language.
void add_interpreter_support(nb::module_& core) {
  // Calls the function in a trace of its own, which is then thrown away.
  core.def("draft", [](nb::handle function) {
    dsl::Trace& outer = dsl::Trace::at(SourceLocation{});
    const dsl::Trace draft(outer.builder().signature().name, outer.target());
    function();
  });
  core.def("called_from", [](nb::handle file, int line, nb::handle function) {
    const CalledFrom caller(python_location(file, line));
    return function();
  });
  core.def("count_open_regions",
           [] { return dsl::Trace::at(SourceLocation{}).builder().open_nodes().size(); });
  // Whether an integer may be below zero, and whether it may be above.
  core.def("possible_signs", [](const Val& value) {
    dsl::Trace& trace = dsl::Trace::at(SourceLocation{});
    const ir::Bounds bounds =
        ir::bounds_of(trace.builder().function(), trace.target(), trace.unwrap(value));
    return nb::make_tuple(bounds.least < 0, bounds.greatest > 0);
  });
}

/// Binds what lanewise/_attention_mods.py uses.
void add_attention_mods(nb::module_& core) {
  nb::class_<ops::ModProgram>(core, "ModProgram")
      .def("__init__", [](ops::ModProgram* self, bool is_mask, nb::handle function) {
        const auto call = [&](std::span<const Val> inputs) {
          nb::list arguments;
          for (const Val& input : inputs) arguments.append(Val(input));
          const nb::object result = function(*arguments);
          return OperandLike{result}.value();
        };
        std::construct_at(self,
                          ops::trace_mod(is_mask ? ops::ModKind::mask : ops::ModKind::score, call));
      });
  core.def("read_mod_array", [](int array, DType dtype, const std::vector<OperandLike>& indices) {
    return ops::read_mod_array(array, dtype, values_of(indices), python_line());
  });
}

}  // namespace

nb::object trace_check(const char* name) {
  return nb::module_::import_("lanewise._tracing").attr(name);
}

void reject_in_formula(std::string_view function) {
  if (InFormula::trace() == nullptr || InFormula::trace() != dsl::Trace::current()) return;
  dsl::Trace::at(python_line())
      .reject(
          fmt::format("a Formula or an Epilogue computes each element by itself, so it cannot "
                      "use {}(); pass that in as an input, or write a kernel with define_kernel",
                      function));
}

void bind_definitions(nb::module_& core) {
  add_trace_queries(core);
  add_interpreter_support(core);
  add_attention_mods(core);
  nb::class_<PythonKernel>(core, "KernelDef")
      .def("__init__",
           [](PythonKernel* self, std::string_view name, nb::handle function) {
             std::construct_at(self, define_python_kernel(name, function));
           })
      .def("ir", &inspect<kernel_ir>)
      .def("resources", &inspect<kernel_resources>)
      .def("source", &inspect<kernel_source>);
  nb::class_<Formula>(core, "Formula")
      .def(
          "__init__",
          [](Formula* self, const std::string& name, int inputs, nb::handle function,
             std::optional<DType> dtype) {
            std::construct_at(self, inputs, Callback(function), Formula::Options{name, dtype});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  nb::class_<Epilogue>(core, "Epilogue")
      .def("__init__",
           [](Epilogue* self, nb::handle function, bool takes_site, bool halves, bool stores) {
             std::construct_at(self, python_epilogue(function, takes_site, halves, stores));
           });
}

}  // namespace lanewise::python
