#include <memory>
#include <optional>
#include <utility>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/unique_ptr.h>

#include <lanewise/base/error.h>
#include <lanewise/dsl/control.h>

#include "bindings/definitions.h"
#include "bindings/device_loop.h"
#include "bindings/operand.h"
#include "dsl/regions.h"
#include "dsl/trace.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// The context manager behind `with when(...)`, `otherwise()` and `loop()`.
class Region {
 public:
  static Region of_when(const Operand& condition) { return {Kind::when, condition, std::nullopt}; }
  static Region of_loop() { return {Kind::loop, std::nullopt, std::nullopt}; }

  Region otherwise() {
    if (kind_ != Kind::when || state_ != State::closed) {
      dsl::Trace::at(python_line()).reject("otherwise() must follow the body of a when(), once");
    }
    state_ = State::continued;
    return {Kind::otherwise, std::nullopt, statement_};
  }

  void enter() {
    where_ = python_line();
    if (state_ != State::unused) dsl::Trace::at(where_).reject("this body has been entered before");
    if (kind_ == Kind::when) statement_.emplace(dsl::open_when(*condition_));
    if (kind_ == Kind::loop) statement_.emplace(dsl::open_loop(where_));
    if (kind_ == Kind::otherwise) dsl::open_otherwise(*statement_, where_);
    state_ = State::open;
    trace_check("enter_body")(kind_ == Kind::loop ? "loop" : "branch");
  }

  void leave(bool is_raising) {
    if (state_ != State::open) return;
    state_ = State::closed;
    try {
      dsl::check_innermost(*statement_);
      kind_ == Kind::loop ? dsl::close_loop(*statement_, where_) : dsl::close_branch();
    } catch (const Error&) {
      if (!is_raising) throw;
      return;
    }
    trace_check(is_raising ? "leave_body_by_exception" : "leave_body")();
  }

 private:
  enum class Kind : uint8_t { when, otherwise, loop };
  enum class State : uint8_t { unused, open, closed, continued };

  Region(Kind kind, const std::optional<Operand>& condition, const std::optional<Val>& statement)
      : kind_(kind), condition_(condition), statement_(statement) {}

  Kind kind_;
  State state_ = State::unused;
  std::optional<Operand> condition_;
  std::optional<Val> statement_;
  SourceLocation where_;
};

LoopRecipe make_range(OperandLike first, std::optional<OperandLike> second,
                      std::optional<OperandLike> step, int unroll) {
  const SourceLocation line = python_line();
  return LoopRecipe::of(
      [start = second ? Operand(first) : Operand(0, line), stop = Operand(second.value_or(first)),
       by = step ? Operand(*step) : Operand(1, line),
       unroll] { return Range(start, stop, by, unroll); },
      [](const Val& counter) { return nb::cast(Val(counter)); });
}

/// The first `next` opens the loop and yields its counter. The second closes the loop and stops the
/// iteration.
nb::object next_round(DeviceLoop& loop) {
  if (!std::exchange(loop.has_begun, true)) {
    nb::object counter = loop.open();
    trace_check("enter_body")("range");
    return counter;
  }
  if (loop.close()) trace_check("leave_body")();
  throw nb::stop_iteration();
}

void add_ranges(nb::module_& dsl) {
  nb::class_<DeviceLoop>(dsl, "RangeIterator", "One device loop over a Range.")
      .def(
          "__iter__", [](DeviceLoop& self) -> DeviceLoop& { return self; }, nb::rv_policy::none)
      // A round of tiles.grid() gives a pair of values, and one of any other loop gives one value.
      .def("__next__", &next_round, nb::sig("def __next__(self) -> typing.Any"));
  nb::class_<LoopRecipe>(
      dsl, "Range", "What range(), tiles.pipeline() and tiles.grid() give, for a for statement.")
      .def("__iter__", [](const LoopRecipe& self) {
        auto loop = self.start();  // It refuses a range outside a trace.
        trace_check("check_iteration")();
        return loop;
      });
  dsl.def("range", &make_range, "start"_a, "stop"_a = nb::none(), "step"_a = nb::none(),
          nb::kw_only(), "unroll"_a = 0,
          "A loop on the device, whose body is traced once. Python's own range unrolls.");
}

}  // namespace

void bind_control(nb::module_& dsl) {
  nb::class_<Region>(dsl, "Region", "What when() and loop() give, for a with statement.")
      .def(
          "__enter__",
          [](Region& self) -> Region& {
            self.enter();
            return self;
          },
          nb::rv_policy::none)
      .def(
          "__exit__",
          [](Region& self, nb::handle type, nb::handle /*value*/, nb::handle /*traceback*/) {
            self.leave(!type.is_none());
          },
          nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def("__bool__",
           [](const Region& /*self*/) -> bool {
             dsl::Trace::at(python_line())
                 .reject("when() and loop() go in a `with` statement, not in an `if` or a `while`");
           })
      .def("otherwise", &Region::otherwise, "The body for the threads whose condition is false.");
  dsl.def(
      "when", [](OperandLike condition) { return Region::of_when(condition); }, "condition"_a,
      "A body for the threads whose condition holds. Python's own `if` runs while tracing.");
  dsl.def("loop", &Region::of_loop, "A body that repeats until break_if() or return_if() ends it.");

  add_ranges(dsl);

  dsl.def(
      "break_if", [](OperandLike condition) { break_if(condition); }, "condition"_a,
      "Leaves the innermost device loop.");
  dsl.def(
      "return_if",
      [](OperandLike condition) {
        reject_in_formula("return_if");
        return_if(condition);
      },
      "condition"_a, "Ends the thread.");
}

}  // namespace lanewise::python
