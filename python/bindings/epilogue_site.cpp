#include "bindings/epilogue_site.h"

#include <variant>
#include <vector>

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "bindings/operand.h"
#include "bindings/parts.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;
using Indices = std::variant<OperandLike, std::vector<OperandLike>>;

std::shared_ptr<const EpilogueSite> live(const PythonSite& self) {
  std::shared_ptr<const EpilogueSite> site = self.site.lock();
  if (!site) fail(ErrorCode::invalid_kernel, "a site is used after its epilogue has returned");
  return site;
}

std::vector<Val> index_values(const Indices& indices) {
  if (const auto* one = std::get_if<OperandLike>(&indices)) return {one->value()};
  return values_of(std::get<std::vector<OperandLike>>(indices));
}

}  // namespace

void bind_epilogue_site(nb::module_& dsl) {
  nb::class_<PythonSite>(dsl, "EpilogueSite", "Where an epilogue's values lie in the result.")
      .def_prop_ro(
          "row", [](const PythonSite& self) { return live(self)->row(); },
          "The row-major index on all but the result's last axis.")
      .def_prop_ro(
          "column", [](const PythonSite& self) { return live(self)->column(); },
          "The index on the result's last axis.")
      .def(
          "pairs",
          [](const PythonSite& self, OperandLike values) { return live(self)->pairs(values); },
          "values"_a, "The values of the even columns, and those of the odd ones.")
      .def(
          "interleave",
          [](const PythonSite& self, OperandLike even, OperandLike odd) {
            return live(self)->interleave(even, odd);
          },
          "even"_a, "odd"_a, "The inverse of `pairs`.")
      .def(
          "store",
          [](const PythonSite& self, const Indices& indices, OperandLike values, OperandLike mask) {
            live(self)->store(index_values(indices), values, mask);
          },
          "indices"_a, "values"_a, nb::kw_only(), "mask"_a = true,
          "Stores each value to its own element of `out`. An index out of range is skipped.")
      .def(
          "combine",
          [](const PythonSite& self, const Indices& indices, OperandLike values, Combine combine,
             OperandLike mask) {
            live(self)->combine(index_values(indices), values, combine, mask);
          },
          "indices"_a, "values"_a, "combine"_a, nb::kw_only(), "mask"_a = true,
          "Like `store`, but combines each value atomically with what is there.");
}

}  // namespace lanewise::python
