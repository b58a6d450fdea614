#include <optional>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <lanewise/dsl/arithmetic.h>
#include <lanewise/dsl/kernel.h>

#include "bindings/operand.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;
using MaybeOperand = std::optional<OperandLike>;

Kernel& current() { return Kernel::current(python_line()); }

std::optional<Operand> operand_of(const MaybeOperand& given) {
  return given ? std::optional<Operand>(given->operator Operand()) : std::nullopt;
}

/// An index along the view's first axis, where a negative Python int counts from the end.
Operand index_into(const View& view, OperandLike index) {
  const std::optional<Scalar> number = number_of(index.object);
  if (!number || number->is_float() || number->to_double() >= 0) return index;
  const SourceLocation line = python_line();
  return {Operand(view.extent(0, line), line) + index, line};
}

void add_enums(nb::module_& dsl) {
  nb::enum_<Layout>(dsl, "Layout", "What a kernel assumes of a view's strides.")
      .value("contiguous", Layout::contiguous)
      .value("rows", Layout::rows)
      .value("strided", Layout::strided);
  nb::enum_<CacheHint>(dsl, "CacheHint", "Advice for the caches. It never changes a result.")
      .value("normal", CacheHint::normal)
      .value("streaming", CacheHint::streaming)
      .value("skip_local", CacheHint::skip_local);
  nb::enum_<MemoryOrder>(dsl, "MemoryOrder", "As in C++, for the threads within the scope.")
      .value("relaxed", MemoryOrder::relaxed)
      .value("acquire", MemoryOrder::acquire)
      .value("release", MemoryOrder::release)
      .value("acquire_release", MemoryOrder::acquire_release);
}

nb::typed<nb::tuple, Val, nb::ellipsis> extents_of(const View& view) {
  nb::list extents;
  for (int axis = 0; axis < view.rank(); ++axis) extents.append(view.extent(axis, python_line()));
  return nb::tuple(extents);
}

void add_shape(nb::class_<View>& view) {
  view.def_prop_ro("dtype", &View::dtype)
      .def_prop_ro("rank", &View::rank)
      .def_prop_ro("shape", &extents_of, "A tuple of the extents.")
      .def(
          "extent", [](const View& self, int axis) { return self.extent(axis, python_line()); },
          "axis"_a)
      .def(
          "stride", [](const View& self, int axis) { return self.stride(axis, python_line()); },
          "axis"_a)
      .def(
          "size", [](const View& self) { return self.size(python_line()); },
          "The product of the extents.")
      .def(
          "at", [](const View& self, OperandLike index) { return self[index_into(self, index)]; },
          "index"_a, "One index along the first axis, which the result lacks.")
      .def(
          "row", [](const View& self, OperandLike at, int kept) { return self.row(at, kept); },
          "position"_a, "kept"_a = 1, "One position among all but the last `kept` axes.")
      .def(
          "row_count",
          [](const View& self, int kept) { return self.row_count(kept, python_line()); },
          "kept"_a = 1);
}

/// For `view[i, j, k]`, returns the row `view[i, j]`. The caller applies the last index.
View row_at(const View& view, std::span<const OperandLike> indices) {
  if (indices.empty()) raise_type_error("a view needs an index for each axis");
  return indices.size() == 1 ? view
                             : row_at(view[index_into(view, indices[0])], indices.subspan(1));
}

void add_accesses(nb::class_<View>& view) {
  using Indices = std::vector<OperandLike>;
  view.def(
          "load",
          [](const View& self, OperandLike index, int width, const MaybeOperand& mask,
             const MaybeOperand& fallback, CacheHint cache, bool aligned) {
            return self.load(index_into(self, index),
                             {width, operand_of(mask), operand_of(fallback), cache, aligned});
          },
          "index"_a, nb::kw_only(), "width"_a = 1, "mask"_a = nb::none(), "fallback"_a = nb::none(),
          "cache"_a = CacheHint::normal, "aligned"_a = true,
          "`width` consecutive elements of a view of rank 1, and `fallback` where `mask` is false.")
      .def(
          "store",
          [](const View& self, OperandLike index, OperandLike value, const MaybeOperand& mask,
             CacheHint cache, bool aligned) {
            self.store(index_into(self, index), value, {operand_of(mask), cache, aligned});
          },
          "index"_a, "value"_a, nb::kw_only(), "mask"_a = nb::none(), "cache"_a = CacheHint::normal,
          "aligned"_a = true)
      .def(
          "__getitem__",
          [](const View& self, OperandLike index) { return self.load(index_into(self, index)); },
          // In a @lw.jit kernel, one index into a matrix gives the view of a row.
          nb::sig("def __getitem__(self, index: Val | Var | float, /) -> typing.Any"))
      .def("__getitem__",
           [](const View& self, const Indices& indices) {
             const View row = row_at(self, indices);
             return row.load(index_into(row, indices.back()));
           })
      .def("__setitem__", [](const View& self, OperandLike index,
                             OperandLike value) { self.store(index_into(self, index), value); })
      .def("__setitem__", [](const View& self, const Indices& indices, OperandLike value) {
        const View row = row_at(self, indices);
        row.store(index_into(row, indices.back()), value);
      });
  view.attr("__iter__") = nb::none();  // Python would count up through __getitem__ for ever.
}

/// `names` are those of the parameters before the options.
template <class... Parameters, class Atomic, class... Names>
void add_atomic(nb::class_<View>& view, const char* name, Atomic atomic, const Names&... names) {
  view.def(
      name,
      [atomic](const View& self, FromPython<Parameters>... arguments, MemoryOrder order,
               Scope scope) { return (self.*atomic)(arguments..., {order, scope}); },
      names..., nb::kw_only(), "order"_a = MemoryOrder::relaxed, "scope"_a = Scope::device);
}

void add_atomics(nb::class_<View>& view) {
  using In = const Operand&;
  add_atomic<In>(view, "atomic_load", &View::atomic_load, "index"_a);
  add_atomic<In, In>(view, "atomic_store", &View::atomic_store, "index"_a, "value"_a);
  add_atomic<In, In>(view, "atomic_exchange", &View::atomic_exchange, "index"_a, "value"_a);
  add_atomic<In, In>(view, "atomic_add", &View::atomic_add, "index"_a, "value"_a);
  add_atomic<In, In, In>(view, "atomic_compare_exchange", &View::atomic_compare_exchange, "index"_a,
                         "expected"_a, "value"_a);
  add_atomic<In, In, Combine>(view, "atomic_combine", &View::atomic_combine, "index"_a, "value"_a,
                              "combine"_a);
}

void add_declarations(nb::class_<CurrentKernel>& kernel) {
  using Parameter = View (Kernel::*)(std::string_view, DType, const ViewSpec&, SourceLocation);
  const auto add_parameter = [&](const char* method, Parameter declare, const char* doc) {
    kernel.def(
        method,
        [declare](CurrentKernel /*self*/, std::string_view name, DTypeLike dtype, int rank,
                  Layout layout, int alignment, std::string_view may_alias) {
          return (current().*declare)(name, dtype, {rank, layout, alignment, may_alias},
                                      python_line());
        },
        "name"_a, "dtype"_a, nb::kw_only(), "rank"_a = 1, "layout"_a = Layout::contiguous,
        "alignment"_a = 0, "may_alias"_a = "", doc);
  };
  add_parameter("input", &Kernel::in, "An array that the kernel reads.");
  add_parameter("output", &Kernel::out, "An array that the kernel writes.");
  add_parameter("inout", &Kernel::inout, "An array that the kernel reads and writes.");

  using Array = View (Kernel::*)(std::string_view, DType, const Dims&, SourceLocation);
  const auto add_array = [&](const char* method, Array declare, const char* doc) {
    kernel.def(
        method,
        [declare](CurrentKernel /*self*/, std::string_view name, DTypeLike dtype,
                  const std::vector<int64_t>& shape) {
          return (current().*declare)(name, dtype, shape, python_line());
        },
        "name"_a, "dtype"_a, "shape"_a, doc);
  };
  add_array("shared", &Kernel::shared, "An array that each group has.");
  add_array("private_array", &Kernel::private_array, "An array that each thread has.");

  kernel
      .def(
          "dynamic_shared",
          [](CurrentKernel /*self*/, std::string_view name, DTypeLike dtype) {
            return current().dynamic_shared(name, dtype, python_line());
          },
          "name"_a, "dtype"_a, "An array that each group has, of the launch's shared_bytes.")
      .def(
          "scalar",
          [](CurrentKernel /*self*/, std::string_view name, DTypeLike dtype) {
            return current().scalar(name, dtype, python_line());
          },
          "name"_a, "dtype"_a, "A number, or an array of one element.");
}

void add_contract(nb::class_<CurrentKernel>& kernel) {
  using Count = void (Kernel::*)(int, SourceLocation);
  const auto add_count = [&](const char* method, Count set, const char* doc) {
    kernel.def(
        method,
        [set](CurrentKernel /*self*/, int count) { (current().*set)(count, python_line()); },
        "count"_a, doc);
  };
  add_count("threads", &Kernel::threads, "Fixes the group size. Otherwise each launch chooses.");
  add_count("max_threads", &Kernel::max_threads, "Limits the group size that a launch may choose.");
  add_count("resident_groups", &Kernel::resident_groups,
            "Advice to use few enough registers for so many groups to share a multiprocessor.");
  add_count("cluster", &Kernel::cluster, "Makes so many consecutive groups along x run together.");
  kernel
      .def(
          "index_type",
          [](CurrentKernel /*self*/, DTypeLike dtype) {
            current().index_type(dtype, python_line());
          },
          "dtype"_a, "i32 by default, or i64 for large arrays. It comes before the first view.")
      .def(
          "require",
          [](CurrentKernel /*self*/, OperandLike condition, const std::string& message) {
            current().require(condition, message);
          },
          "condition"_a, "message"_a, "Refuses any launch for which the condition is false.")
      .def(
          "flops", [](CurrentKernel /*self*/, OperandLike count) { current().flops(count); },
          "count"_a, "States the floating-point operations of a whole launch, for profiles.")
      .def(
          "bytes", [](CurrentKernel /*self*/, OperandLike count) { current().bytes(count); },
          "count"_a, "States the bytes that a whole launch reads and writes, for profiles.")
      .def_prop_ro(
          "target", [](CurrentKernel /*self*/) { return current().target(); },
          "What the kernel is being traced for.");
}

void add_target(nb::module_& dsl) {
  nb::enum_<MatrixAtom>(dsl, "MatrixAtom", "The shape of a target's mma.")
      .value("none", MatrixAtom::none)
      .value("m8n8", MatrixAtom::m8n8)
      .value("m16n8", MatrixAtom::m16n8);
  nb::class_<Target>(dsl, "Target", "What a kind of processor can do.")
      .def_ro("name", &Target::name)
      .def_ro("simt", &Target::simt, "Whether speed comes from many threads, or from wide vectors.")
      .def_ro("vector_bytes", &Target::vector_bytes)
      .def_ro("max_threads", &Target::max_threads)
      .def_ro("max_shared_bytes", &Target::max_shared_bytes)
      .def_ro("has_f64", &Target::has_f64)
      .def_ro("has_64_bit_atomics", &Target::has_64_bit_atomics)
      .def_ro("has_ordered_atomics", &Target::has_ordered_atomics)
      .def_ro("has_forward_progress", &Target::has_forward_progress)
      .def_ro("matrix_atom", &Target::matrix_atom)
      .def_ro("has_async_copy", &Target::has_async_copy)
      .def_ro("has_async_units", &Target::has_async_units);
}

}  // namespace

void bind_views(nb::module_& dsl) {
  add_enums(dsl);
  add_target(dsl);
  nb::class_<View> view(dsl, "View",
                        "An array as a kernel sees it. With an index for each axis, [] loads or "
                        "stores an element.");
  add_shape(view);
  add_accesses(view);
  add_atomics(view);
  nb::class_<CurrentKernel> kernel(
      dsl, "Kernel", "The kernel being traced. It declares parameters, arrays and the contract.");
  add_declarations(kernel);
  add_contract(kernel);
}

}  // namespace lanewise::python
