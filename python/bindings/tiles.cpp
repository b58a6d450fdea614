#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <lanewise/dsl/arithmetic.h>
#include <lanewise/tiles.h>

#include "base/fail.h"
#include "bindings/definitions.h"
#include "bindings/device_loop.h"
#include "bindings/operand.h"
#include "dsl/trace.h"

namespace lanewise::python {

/// An argument that is taken unchecked, so that a mistake in it gets a message of its own.
template <bool IsShape>
struct Unchecked {
  nb::handle object;
};

}  // namespace lanewise::python

template <bool IsShape>
struct nanobind::detail::type_caster<lanewise::python::Unchecked<IsShape>> {
  NB_TYPE_CASTER(lanewise::python::Unchecked<IsShape>,
                 const_name<IsShape>("tuple[int, int]", "int"))

  bool from_python(handle object, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = {object};
    return true;
  }
};

namespace lanewise::python {
namespace {

using namespace nb::literals;
using ShapeLike = Unchecked<true>;
using SizeLike = Unchecked<false>;
/// A view of rank 1 needs no tuple around its one index.
using CornerLike = std::variant<OperandLike, std::vector<OperandLike>>;

int constant_size(SizeLike given) {
  const nb::handle size = given.object;
  int value = 0;
  if (nb::try_cast(size, value)) return value;
  raise_type_error(
      fmt::format("a tile's size or a pipeline's step must be a Python int while the kernel is "
                  "traced, but got {}; "
                  "make the parameter that it comes from an lw.Const",
                  nb::repr(size).c_str()));
}

tiles::Shape shape_from(ShapeLike given) {
  const nb::handle shape = given.object;
  if (PySequence_Check(shape.ptr()) == 0 || OperandLike::accepts(shape) || nb::len(shape) != 2) {
    raise_type_error(fmt::format(
        "a tile's shape is (rows, columns), and that of a vector is (1, n) or (n, 1), but got {}",
        nb::repr(shape).c_str()));
  }
  return {constant_size({nb::object(shape[0])}), constant_size({nb::object(shape[1])})};
}

tiles::Corner corner_from(const View& view, const CornerLike& given) {
  if (const auto* only = std::get_if<OperandLike>(&given)) return {Operand(*only)};
  const SourceLocation line = python_line();
  tiles::Corner corner;
  for (const OperandLike& index : std::get<std::vector<OperandLike>>(given)) {
    // On an axis that the tile does not lie along, a negative number counts from the end.
    const int axis = static_cast<int>(corner.size());
    const std::optional<Scalar> number = number_of(index.object);
    const bool is_from_end = axis < view.rank() - 2 && number && number->to_double() < 0;
    corner.push_back(is_from_end ? Operand(Operand(index) + view.extent(axis, line), line)
                                 : Operand(index));
  }
  return corner;
}

template <class T>
T choice(const char* option, const std::string& given,
         std::initializer_list<std::pair<const char*, T>> choices) {
  std::string names;
  for (const auto& [name, value] : choices) {
    if (given == name) return value;
    names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", name);
  }
  dsl::Trace::at(python_line())
      .reject(fmt::format("`{}` is one of {}, but got \"{}\"", option, names, given));
}

void add_tile_operators(nb::handle type) {
  const auto method = [&](auto function, auto... extras) {
    return nb::cpp_function(function, nb::is_method(), extras...);
  };
  const auto property = [&](const char* name, auto function, const char* doc) {
    type.attr(name) = nb::module_::import_("builtins").attr("property")(method(function, doc));
  };
  nb::cpp_function_def([](OperandLike a, OperandLike b) { return tiles::dot(a, b); },
                       nb::scope(type), nb::name("__matmul__"), nb::is_method(), nb::is_operator());
  nb::cpp_function_def(
      [](nb::handle /*self*/, nb::handle /*index*/) -> Val {
        raise_type_error(
            "a value cannot be indexed or sliced. A tile always has two axes, so use "
            "tiles.row_index() or "
            "tiles.column_index() in place of [:, None], and load a smaller tile in place of a "
            "slice");
      },
      nb::scope(type), nb::name("__getitem__"), nb::is_method());
  nb::cpp_function_def(
      [](nb::handle /*self*/) -> Val {
        raise_type_error(
            "a value cannot be unpacked or iterated over. To reduce a tile, use tiles.sum(), "
            "tiles.max() or tiles.min()");
      },
      nb::scope(type), nb::name("__iter__"), nb::is_method());
  property(
      "T", [](OperandLike tile) { return tiles::transpose(tile); }, "The transpose of a tile.");
  property(
      "shape",
      [](OperandLike tile) {
        const auto [rows, columns] = tiles::shape_of(tile);
        return std::pair{rows, columns};
      },
      "The rows and columns of a tile, or (1, 1) for any other value.");
}

void add_tile_values(nb::module_& module) {
  module.def(
      "full",
      [](const ShapeLike& shape, OperandLike value, std::optional<DTypeLike> dtype) {
        const std::optional<Scalar> number = number_of(value.object);
        if (!dtype) return tiles::full(shape_from(shape), value);
        return tiles::full(
            shape_from(shape),
            {number ? Val(*dtype, *number, python_line()) : cast(value, *dtype), python_line()});
      },
      "shape"_a, "value"_a, "dtype"_a = nb::none(),
      "Broadcasts a number, a scalar or a smaller tile.");
  module.def(
      "zeros",
      [](const ShapeLike& shape, std::optional<DTypeLike> dtype) {
        return tiles::zeros(shape_from(shape), dtype ? DType(*dtype) : f32, python_line());
      },
      "shape"_a, "dtype"_a = nb::none(), "A tile of zeros, of f32 by default.");
  module.def(
      "row_index",
      [](SizeLike count) { return tiles::row_index(constant_size(count), python_line()); },
      "count"_a, "The `count` x 1 tile of 0, 1, 2 and so on.");
  module.def(
      "column_index",
      [](SizeLike count) { return tiles::column_index(constant_size(count), python_line()); },
      "count"_a, "The 1 x `count` tile of 0, 1, 2 and so on.");
  module.def(
      "dot",
      [](OperandLike a, OperandLike b, std::optional<OperandLike> acc) {
        const Val product = tiles::dot(a, b);
        return acc ? Operand(*acc) + product : product;
      },
      "a"_a, "b"_a, "acc"_a = nb::none(),
      "The matrix product `a @ b`, as a tile of f32, plus `acc` if that is given.");
  module.def(
      "argmax", [](OperandLike tile, int axis) { return tiles::argmax(tile, axis); }, "tile"_a,
      "axis"_a, "The index along an axis of the first maximum, ignoring NaN.");
  module.def(
      "split_pairs", [](OperandLike tile) { return tiles::split_pairs(tile); }, "tile"_a,
      "The even columns and the odd columns, as two tiles of half the width.");
  module.def(
      "limit_rows", [](OperandLike count) { tiles::limit_rows(count); }, "count"_a,
      "Declares that only the first `count` rows of each tile are needed, until the body ends.");
}

void add_tile_reductions(nb::module_& module) {
  const auto add = [&](const char* name, Combine combine, const char* what) {
    const std::string doc = fmt::format(
        "{}: of each row with axis=1, of each column with axis=0, or else of the whole tile.",
        what);
    module.def(
        name,
        [combine](OperandLike tile, std::optional<int> axis) {
          const bool is_logical = combine == Combine::bit_or || combine == Combine::bit_and;
          return tiles::reduce(
              is_logical ? Operand(cast(tile, boolean), python_line()) : Operand(tile), combine,
              axis);
        },
        "tile"_a, "axis"_a = nb::none(), doc.c_str());
  };
  add("sum", Combine::add, "The sum");
  add("max", Combine::max, "The maximum, ignoring NaN");
  add("min", Combine::min, "The minimum, ignoring NaN");
  add("any", Combine::bit_or, "Whether any element is true");
  add("all", Combine::bit_and, "Whether every element is true");
}

void add_tile_accesses(nb::module_& module) {
  module.def(
      "load",
      [](const View& view, const CornerLike& corner, const ShapeLike& shape,
         std::optional<OperandLike> fill, const std::optional<std::string>& place) {
        using enum tiles::Place;
        const tiles::LoadOptions options{
            .fill = fill ? std::optional<Operand>(*fill) : std::nullopt,
            .place = place ? choice<tiles::Place>("place", *place,
                                                  {{"registers", registers}, {"shared", shared}})
                           : automatic};
        return tiles::load(view, corner_from(view, corner), shape_from(shape), options,
                           python_line());
      },
      "view"_a, "corner"_a, "shape"_a, nb::kw_only(), "fill"_a = nb::none(), "place"_a = nb::none(),
      "The tile whose first element is at `corner`. Elements outside the view are `fill`, or "
      "zero.\n\n"
      "To gather rows, give a tile of rows x 1 as the index of any axis but the last.");
  const auto add = [&](const char* name, auto write, const char* doc) {
    module.def(
        name,
        [write](const View& view, const CornerLike& corner, OperandLike tile,
                std::optional<OperandLike> mask) {
          write(view, corner_from(view, corner), tile,
                mask ? Operand(*mask) : Operand(true, python_line()));
        },
        "view"_a, "corner"_a, "tile"_a, nb::kw_only(), "mask"_a = nb::none(), doc);
  };
  add("store", &tiles::store,
      "Casts the tile to the view's dtype, and stores the elements that are inside the view.");
  add("atomic_add", &tiles::atomic_add, "Like store(), but adds each element atomically.");
}

LoopRecipe make_grid(const std::variant<View, std::vector<OperandLike>>& space,
                     const ShapeLike& given_tile) {
  const SourceLocation line = python_line();
  std::vector<Operand> extents;
  if (const View* view = std::get_if<View>(&space)) {
    for (int axis = 0; axis < view->rank(); ++axis)
      extents.emplace_back(view->extent(axis, line), line);
  } else {
    for (const OperandLike& extent : std::get<1>(space)) extents.push_back(extent);
  }
  const tiles::Shape tile = shape_from(given_tile);
  if (extents.size() == 2) {
    return LoopRecipe::of(
        [=] { return tiles::grid(extents[0], extents[1], tile); },
        [](const tiles::Origin& at) { return nb::make_tuple(Val(at.row), Val(at.column)); });
  }
  if (extents.size() != 3)
    dsl::Trace::at(line).reject(
        fmt::format("grid() covers 2 or 3 axes, but got {}", extents.size()));
  return LoopRecipe::of([=] { return tiles::grid(extents[0], extents[1], extents[2], tile); },
                        [](const tiles::BatchOrigin& at) {
                          return nb::make_tuple(Val(at.matrix), Val(at.row), Val(at.column));
                        });
}

LoopRecipe make_pipeline(const Operand& start, const Operand& stop, SizeLike given_step) {
  const int step = constant_size(given_step);
  return LoopRecipe::of([=] { return tiles::pipeline(start, stop, step); },
                        [](const Val& at) { return nb::cast(Val(at)); });
}

void add_tile_loops(nb::module_& module) {
  module.def(
      "grid", &make_grid, "space"_a, "tile"_a,
      "A persistent loop over the tiles of a matrix, which gives each one's (row, column).\n\n"
      "`space` is a view or its extents. With three axes, it gives (matrix, row, column).");
  module.def(
      "pipeline",
      [](OperandLike stop, SizeLike step) { return make_pipeline({0, python_line()}, stop, step); },
      "stop"_a, "step"_a,
      "A loop like range(0, stop, step), whose loads for `@` run some steps ahead.");
  module.def(
      "pipeline",
      [](OperandLike start, OperandLike stop, SizeLike step) {
        return make_pipeline(start, stop, step);
      },
      "start"_a, "stop"_a, "step"_a);
}

void configure_tiles(const std::optional<std::string>& unit, std::optional<int> subgroups,
                     std::optional<int> stages, std::optional<bool> producer,
                     std::optional<bool> async_store, int cluster) {
  using enum MatrixUnit;
  tiles::Options options{std::nullopt, subgroups, stages, producer, async_store, cluster};
  if (unit) {
    options.unit = choice<MatrixUnit>(
        "unit", *unit,
        {{"wide_fma", wide_fma}, {"fma", fma}, {"mma", mma}, {"async_mma", async_mma}});
  }
  tiles::configure(options, python_line());
}

}  // namespace

void bind_tiles(nb::module_& tiles, nb::module_& dsl) {
  for (const char* type : {"Val", "Var"}) add_tile_operators(dsl.attr(type));
  add_tile_values(tiles);
  add_tile_reductions(tiles);
  add_tile_accesses(tiles);
  add_tile_loops(tiles);
  tiles.def("configure", &configure_tiles, nb::kw_only(), "unit"_a = nb::none(),
            "subgroups"_a = nb::none(), "stages"_a = nb::none(), "producer"_a = nb::none(),
            "async_store"_a = nb::none(), "cluster"_a = 1,
            "Overrides what the tile layer chooses for the whole kernel.");
}

}  // namespace lanewise::python
