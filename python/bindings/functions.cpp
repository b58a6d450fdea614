#include <initializer_list>

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <lanewise/dsl.h>
#include <lanewise/tile/activations.h>
#include <lanewise/tile/reduce.h>
#include <lanewise/tile/scan.h>

#include "base/arithmetic.h"
#include "bindings/definitions.h"
#include "bindings/operand.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;
using In = const Operand&;

template <class Signature>
struct Function {
  const char* name;
  Signature* apply;
  const char* doc = "As the C++ function of this name.";
};

/// Whether a function is elementwise, or reads other elements or threads. A formula may use only
/// the first kind.
enum class Reach : uint8_t { element, beyond };

/// Functions of one signature, whose parameters are positional.
template <class Result, class... Parameters>
void add(nb::module_& dsl, std::initializer_list<Function<Result(Parameters...)>> functions,
         Reach reach = Reach::element) {
  for (const auto& function : functions) {
    dsl.def(
        function.name,
        [function, reach](const FromPython<Parameters>&... arguments) {
          if (reach == Reach::beyond) reject_in_formula(function.name);
          return function.apply(arguments...);
        },
        function.doc);
  }
}

/// Binds functions such as `thread_id` and `barrier`, whose only parameter is the caller's line.
template <class Result>
void add_located(nb::module_& dsl,
                 std::initializer_list<Function<Result(SourceLocation)>> functions) {
  for (const auto& function : functions) {
    dsl.def(
        function.name,
        [function] {
          reject_in_formula(function.name);
          return function.apply(python_line());
        },
        function.doc);
  }
}

void add_arithmetic(nb::module_& dsl) {
  // clang-format off
  add<Val, In>(dsl, {
      {"abs", abs}, {"sqrt", sqrt}, {"rsqrt", rsqrt}, {"floor", floor}, {"ceil", ceil},
      {"trunc", trunc}, {"round", round}, {"is_nan", is_nan}, {"is_inf", is_inf},
      {"is_finite", is_finite}, {"sign_bit", sign_bit}, {"popcount", popcount},
      {"leading_zeros", leading_zeros}, {"trailing_zeros", trailing_zeros},
      {"reverse_bits", reverse_bits}, {"exp", exp}, {"exp2", exp2}, {"expm1", expm1}, {"log", log},
      {"log2", log2}, {"log10", log10}, {"log1p", log1p}, {"sin", sin}, {"cos", cos}, {"tan", tan},
      {"asin", asin}, {"acos", acos}, {"atan", atan}, {"sinh", sinh}, {"cosh", cosh},
      {"tanh", tanh}, {"asinh", asinh}, {"acosh", acosh}, {"atanh", atanh}, {"erf", erf},
      {"erfc", erfc}, {"erfinv", erfinv}, {"fast_exp2", fast_exp2}, {"fast_log2", fast_log2},
      {"fast_reciprocal", fast_reciprocal}, {"fast_rsqrt", fast_rsqrt}});
  // clang-format on
  add<Val, In, In>(dsl, {{"min", min, "A NaN loses to any number."},
                         {"max", max, "A NaN loses to any number."},
                         {"pow", pow},
                         {"atan2", atan2},
                         {"copy_sign", copy_sign},
                         {"ceil_div", ceil_div, "The quotient of naturals, rounded up."},
                         {"mul_high", mul_high, "The upper half of the full product."},
                         {"rotate_left", rotate_left}});
  add<Val, In, In, In>(
      dsl, {{"select", select, "(condition, if_true, if_false). Both values are computed."},
            {"clamp", clamp, "(x, lowest, highest)."},
            {"fma", fma, "a * b + c, rounded once."},
            {"extract_bits", extract_bits, "(x, first, count)."},
            {"byte_permute", byte_permute, "(low, high, selector), of u32."},
            {"dot4", dot4, "(a, b, sum): adds to each i32 the dot product of four bytes."}});
  dsl.def(
      "look_up_bytes",
      [](OperandLike places, const std::array<uint8_t, 16>& table) {
        return look_up_bytes(places, table);
      },
      "places"_a, "table"_a, "For u32: one of 16 bytes for the low four bits of each byte.");
  add<Val, In, In, In, In>(dsl, {{"insert_bits", insert_bits, "(x, field, first, count)."}});
  dsl.def(
      "cast", [](OperandLike x, DTypeLike dtype) { return cast(x, dtype); }, "x"_a, "dtype"_a,
      "Converts the value. A float becomes an integer toward zero, and saturates.");
  dsl.def(
      "bitcast", [](OperandLike x, DTypeLike dtype) { return bitcast(x, dtype); }, "x"_a, "dtype"_a,
      "The same bits as another dtype.");
}

void add_threads(nb::module_& dsl) {
  add_located<Val>(dsl, {{"thread_id", thread_id, "Within the group."},
                         {"lane_id", lane_id, "Within the subgroup of 32."},
                         {"subgroup_id", subgroup_id, "Within the group."},
                         {"group_size", group_size, "The number of threads in a group."},
                         {"global_id", global_id, "group_id() * group_size() + thread_id()."}});
  add_located<void>(dsl, {{"barrier", barrier, "Waits for the group, and shows its writes."},
                          {"subgroup_barrier", subgroup_barrier, "Likewise for the subgroup."},
                          {"wait_for_earlier_launches", wait_for_earlier_launches},
                          {"let_later_launches_start", let_later_launches_start}});
  dsl.def(
      "group_id",
      [](int axis) {
        reject_in_formula("group_id");
        return group_id(axis, python_line());
      },
      "axis"_a = 0);
  dsl.def(
      "group_count",
      [](int axis) {
        reject_in_formula("group_count");
        return group_count(axis, python_line());
      },
      "axis"_a = 0);
  dsl.def("fence", [](Scope scope) { fence(scope, python_line()); }, "scope"_a = Scope::device);
  add<Val, In>(dsl, {{"to_index", to_index, "An integer as the kernel's index type."}});
  add<Val, In>(dsl,
               {{"ballot", ballot, "A u32 with bit i set if the condition holds in lane i."},
                {"subgroup_any", subgroup_any},
                {"subgroup_all", subgroup_all},
                {"match", match, "A u32 with bit i set if lane i has this lane's value."}},
               Reach::beyond);
  add<Val, In, In>(dsl,
                   {{"shuffle", shuffle, "(value, lane)."},
                    {"shuffle_xor", shuffle_xor, "(value, mask)."},
                    {"shuffle_up", shuffle_up, "(value, distance)."},
                    {"shuffle_down", shuffle_down, "(value, distance)."}},
                   Reach::beyond);
  add<Val, In, Combine>(dsl, {{"subgroup_reduce", subgroup_reduce, "Over the 32 lanes."}},
                        Reach::beyond);
}

void add_vectors(nb::module_& dsl) {
  add<Val, In>(dsl, {{"sum", sum, "Of a vector's elements."}}, Reach::beyond);
  dsl.def(
      "reduce",
      [](OperandLike vector, Combine combine) {
        // A formula may loop until a condition holds for all of its elements.
        if (vector.value().dtype() != boolean) reject_in_formula("reduce");
        return reduce(vector, combine);
      },
      "Combines a vector's elements.");
  add<Val, In, int>(dsl, {{"splat", splat, "(scalar, width)."}});
  add<Val, In, int, int>(dsl, {{"subvector", subvector, "(vector, first, count)."}});
  add<Val, In, std::vector<int>>(dsl, {{"swizzle", swizzle, "(vector, picks)."}}, Reach::beyond);
  dsl.def(
      "iota",
      [](DTypeLike dtype, int width) {
        reject_in_formula("iota");
        return iota(dtype, width, python_line());
      },
      "dtype"_a, "width"_a, "0, 1, 2 and so on.");
  dsl.def(
      "pack",
      [](const std::vector<OperandLike>& parts) { return pack(values_of(parts), python_line()); },
      "parts"_a, "The elements of all the parts, in order.");
}

/// Binds the tile library's functions. They are written in C++, so errors and reports also show the
/// Python line that called them.
void add_tile_parts(nb::module_& dsl) {
  const std::initializer_list<Function<Val(const Val&)>> activations{
      {"relu", relu}, {"sigmoid", sigmoid},     {"silu", silu},
      {"gelu", gelu}, {"gelu_tanh", gelu_tanh}, {"fast_tanh", fast_tanh}};
  for (const auto& function : activations) {
    dsl.def(
        function.name,
        [apply = function.apply](OperandLike x) {
          const CalledFrom caller(python_line());
          const Val given = x.value();
          return is_half(given.dtype()) ? cast(apply(cast(given, f32)), given.dtype())
                                        : apply(given);
        },
        "Within 1e-6 for f32. f16 and bf16 compute in f32 and round the result.");
  }
  add<Val, In>(dsl, {{"group_sum", group_sum}, {"group_min", group_min}, {"group_max", group_max}},
               Reach::beyond);
  add<Val, In, Combine>(dsl, {{"group_reduce", group_reduce, "Every thread gets the result."}},
                        Reach::beyond);
  dsl.def(
      "group_scan",
      [](OperandLike operand, Combine combine) {
        reject_in_formula("group_scan");
        const Val value = operand.value();
        const SourceLocation line = python_line();
        const Prefix prefix = group_scan(value, Fold(combine, value.dtype(), line), line);
        return std::pair(prefix.before, prefix.total);
      },
      "value"_a, "combine"_a = Combine::add,
      "The values of the threads before this one combined, and those of all.");
}

std::vector<Operand> operands_of(const nb::args& values) {
  std::vector<Operand> operands;
  for (const nb::handle value : values) {
    if (!OperandLike::accepts(value)) {
      raise_type_error("a message takes values and numbers, but got a " + type_name_of(value));
    }
    operands.push_back(OperandLike{value});
  }
  return operands;
}

void add_messages(nb::module_& dsl) {
  dsl.def(
      "print",
      [](std::string_view format, const nb::args& values) {
        print({format, python_line()}, operands_of(values));
      },
      "format"_a, "values"_a, "Writes a line for each thread, with a {} for each value.");
  dsl.def(
      "assert_that",
      [](OperandLike condition, std::string_view format, const nb::args& values) {
        assert_that(condition, {format, python_line()}, operands_of(values));
      },
      "condition"_a, "format"_a = "", "values"_a,
      "Raises KernelFaultError on the host if the condition is false in some thread.");
}

}  // namespace

void bind_functions(nb::module_& dsl) {
  nb::enum_<Combine>(dsl, "Combine", "How two values become one.")
      .value("add", Combine::add)
      .value("min", Combine::min)
      .value("max", Combine::max)
      .value("bit_and", Combine::bit_and)
      .value("bit_or", Combine::bit_or)
      .value("bit_xor", Combine::bit_xor);
  nb::enum_<Scope>(dsl, "Scope", "The threads with which an atomic or a fence synchronises.")
      .value("group", Scope::group)
      .value("device", Scope::device)
      .value("system", Scope::system);
  add_arithmetic(dsl);
  add_threads(dsl);
  add_vectors(dsl);
  add_tile_parts(dsl);
  add_messages(dsl);
}

}  // namespace lanewise::python
