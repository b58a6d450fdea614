#include "cli/operations.h"

#include <algorithm>
#include <utility>

#include <lanewise/ops/arange.h>
#include <lanewise/ops/argmax.h>
#include <lanewise/ops/matmul.h>
#include <lanewise/ops/permute.h>
#include <lanewise/ops/sort.h>

#include "base/fail.h"
#include "base/join.h"
#include "cli/parse.h"
#include "ops/elementwise/builtins.h"

namespace lanewise::cli {
namespace {

using Text = std::string_view;

OperationOption required(OperationOption option) {
  option.is_required = true;
  return option;
}

OperationOption dtype_option(std::string help) {
  return {"--dtype", "TYPE", std::move(help),
          [](Settings& s, Text t) { s.dtype = parse_dtype(t); }};
}

OperationOption axis_option(std::string help) {
  return {"--axis", "N", std::move(help),
          [](Settings& s, Text t) { s.axis = parse_integer<int>(t); }};
}

OperationOption shape_option() {
  return required({"--shape", "N,...", "The extents of the result",
                   [](Settings& s, Text t) { s.shape = parse_dims(t); }});
}

OperationOption seed_option() {
  return {"--seed", "N", "Any 64-bit number (default: 0)",
          [](Settings& s, Text t) { s.uniform.seed = s.normal.seed = parse_integer<uint64_t>(t); }};
}

OperationOption offset_option() {
  return {"--offset", "N", "Where in the stream to start (default: 0)", [](Settings& s, Text t) {
            s.fill.offset = s.uniform.offset = s.normal.offset = parse_integer<uint64_t>(t);
          }};
}

Operation arange_operation() {
  return {
      .name = "arange",
      .summary = "Evenly spaced values from start up to, but without, stop",
      .results = {"values"},
      .options = {{"--start", "X", "The first value (default: 0)",
                   [](Settings& s, Text t) { s.start = parse_number(t); }},
                  required({"--stop", "X", "The end, which is left out",
                            [](Settings& s, Text t) { s.stop = parse_number(t); }}),
                  {"--step", "X", "The spacing (default: 1)",
                   [](Settings& s, Text t) { s.step = parse_number(t); }},
                  dtype_option("Default: i64 if all three are written as integers, or else f32")},
      .record = [](Commands& commands, const Tensors&, const Settings& s) -> Tensors {
        const bool has_float = s.start.is_float() || s.stop.is_float() || s.step.is_float();
        return {arange(commands, s.start, s.stop, s.step, s.dtype.value_or(has_float ? f32 : i64))};
      }};
}

using Search = ArgmaxResult (*)(Commands&, const Tensor&, const ArgmaxOptions&);

template <Search Find>
Operation search_operation(const std::string& name, const std::string& extreme) {
  return {.name = name,
          .summary = "The index and the value of the " + extreme + " element",
          .inputs = {"x"},
          .results = {"indices", "values"},
          .options = {axis_option("The axis to reduce (default: the whole array)")},
          .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
            const ArgmaxResult found = Find(commands, in[0], {.axis = s.axis});
            return {found.indices, found.values};
          }};
}

std::vector<OperationOption> sort_options() {
  return {axis_option("The axis to sort along (default: the last)"),
          {"--descending", "", "Put the largest first",
           [](Settings& s, Text) { s.descending = true; }}};
}

std::vector<OperationOption> merge_options() {
  std::vector<OperationOption> options = sort_options();
  options.push_back(required({"--run", "N", "The length of the input's sorted runs",
                              [](Settings& s, Text t) { s.run = parse_integer<int64_t>(t); }}));
  return options;
}

SortOptions order(const Settings& settings) {
  return {.axis = settings.axis.value_or(-1), .descending = settings.descending};
}

Tensors both(const KeysAndValues& pair) { return {pair.keys, pair.values}; }

std::vector<Operation> sort_operations() {
  return {
      {.name = "sort",
       .summary = "Sort along an axis",
       .inputs = {"x"},
       .results = {"values", "indices"},
       .options = sort_options(),
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         if (s.saves_second_result) return both(sort_with_indices(commands, in[0], order(s)));
         return {sort(commands, in[0], order(s))};
       }},
      {.name = "argsort",
       .summary = "The indices of a stable sort",
       .inputs = {"x"},
       .results = {"indices"},
       .options = sort_options(),
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {argsort(commands, in[0], order(s))};
       }},
      {.name = "sort_by_key",
       .summary = "Sort keys stably, and move values with them",
       .inputs = {"keys", "values"},
       .results = {"keys", "values"},
       .options = sort_options(),
       .record =
           [](Commands& commands, const Tensors& in, const Settings& s) {
             return both(sort_by_key(commands, {in[0], in[1]}, order(s)));
           }},
  };
}

std::vector<Operation> sort_stage_operations() {
  return {
      {.name = "sort_blocks",
       .summary = "Sort each block of " + std::to_string(sort_block_size) + " by itself",
       .inputs = {"x"},
       .results = {"values"},
       .options = sort_options(),
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {sort_blocks(commands, in[0], order(s))};
       }},
      {.name = "sort_blocks_by_key",
       .summary = "sort_blocks, with values that move with the keys",
       .inputs = {"keys", "values"},
       .results = {"keys", "values"},
       .options = sort_options(),
       .record =
           [](Commands& commands, const Tensors& in, const Settings& s) {
             return both(sort_blocks_by_key(commands, {in[0], in[1]}, order(s)));
           }},
      {.name = "merge_runs",
       .summary = "Merge sorted runs in pairs",
       .inputs = {"x"},
       .results = {"values"},
       .options = merge_options(),
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {merge_runs(commands, in[0], s.run, order(s))};
       }},
      {.name = "merge_runs_by_key",
       .summary = "merge_runs, with values that move with the keys",
       .inputs = {"keys", "values"},
       .results = {"keys", "values"},
       .options = merge_options(),
       .record =
           [](Commands& commands, const Tensors& in, const Settings& s) {
             return both(merge_runs_by_key(commands, {in[0], in[1]}, s.run, order(s)));
           }},
  };
}

Operation fill_random_operation() {
  return {
      .name = "fill_random",
      .summary = "The Squares generator's output for a raw key",
      .results = {"values"},
      .options = {shape_option(),
                  dtype_option("u32, f16, bf16 or f32 (default: f32)"),
                  required({"--key", "N", "A Squares key; for a plain seed use the op uniform",
                            [](Settings& s, Text t) { s.fill.key = parse_integer<uint64_t>(t); }}),
                  offset_option(),
                  {"--min", "X", "The least value (default: 0)",
                   [](Settings& s, Text t) { s.fill.min = parse_f32(t); }},
                  {"--max", "X", "The greatest value (default: 1)",
                   [](Settings& s, Text t) { s.fill.max = parse_f32(t); }},
                  {"--threads", "N", "The group size, which does not change the result",
                   [](Settings& s, Text t) { s.fill.threads = parse_integer<int>(t); }},
                  {"--max-groups", "N", "The most groups to launch; likewise",
                   [](Settings& s, Text t) { s.fill.max_groups = parse_integer<int64_t>(t); }}},
      .record = [](Commands& commands, const Tensors&, const Settings& s) -> Tensors {
        return {fill_random(commands, s.dtype.value_or(f32), s.shape, s.fill)};
      }};
}

std::vector<Operation> distribution_operations() {
  const OperationOption float_dtype = dtype_option("f16, bf16, f32 or f64 (default: f32)");
  return {
      {.name = "uniform",
       .summary = "Uniform random values in [low, high)",
       .results = {"values"},
       .options = {shape_option(),
                   float_dtype,
                   seed_option(),
                   offset_option(),
                   {"--low", "X", "The least value (default: 0)",
                    [](Settings& s, Text t) { s.uniform.low = parse_number(t).to_double(); }},
                   {"--high", "X", "The end, which is left out (default: 1)",
                    [](Settings& s, Text t) { s.uniform.high = parse_number(t).to_double(); }}},
       .record = [](Commands& commands, const Tensors&, const Settings& s) -> Tensors {
         return {uniform(commands, s.dtype.value_or(f32), s.shape, s.uniform)};
       }},
      {.name = "normal",
       .summary = "Normally distributed random values",
       .results = {"values"},
       .options = {shape_option(),
                   float_dtype,
                   seed_option(),
                   offset_option(),
                   {"--mean", "X", "The mean (default: 0)",
                    [](Settings& s, Text t) { s.normal.mean = parse_number(t).to_double(); }},
                   {"--stddev", "X", "The standard deviation (default: 1)",
                    [](Settings& s, Text t) { s.normal.stddev = parse_number(t).to_double(); }}},
       .record = [](Commands& commands, const Tensors&, const Settings& s) -> Tensors {
         return {normal(commands, s.dtype.value_or(f32), s.shape, s.normal)};
       }},
  };
}

template <Tensor (*Apply)(Commands&, const Tensor&)>
Operation plain_operation(const std::string& name, const std::string& summary) {
  return {.name = name,
          .summary = summary,
          .inputs = {"x"},
          .results = {"values"},
          .record = [](Commands& commands, const Tensors& in, const Settings&) -> Tensors {
            return {Apply(commands, in[0])};
          }};
}

std::vector<Operation> layout_operations() {
  return {
      {.name = "permute",
       .summary = "Reorder the axes",
       .inputs = {"x"},
       .results = {"values"},
       .options = {required({"--axes", "N,...", "For each axis of the result, that of the input",
                             [](Settings& s, Text t) { s.axes = parse_dims(t); }})},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {permute(commands, in[0], s.axes)};
       }},
      {.name = "concat",
       .summary = "Join two arrays along an axis",
       .inputs = {"a", "b"},
       .results = {"values"},
       .options = {axis_option("Default: the first")},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {concat(commands, in, s.axis.value_or(0))};
       }},
      plain_operation<permute_021>("permute_021", "Turn [A, B, C] into [B, A, C]"),
      plain_operation<transpose>("transpose", "Swap the last two axes"),
      plain_operation<copy>("copy", "Copy into row-major order and this machine's byte order"),
  };
}

std::string function_names(std::span<const ops::Builtin> all) {
  return join(all, ", ", &ops::Builtin::name);
}

template <class Enum>
Enum parse_function(std::span<const ops::Builtin> all, Text text) {
  const auto found = std::ranges::find(all, text, &ops::Builtin::name);
  if (found == all.end()) refuse("'{}' is not one of {}", text, function_names(all));
  return static_cast<Enum>(found - all.begin());
}

std::vector<Operation> elementwise_operations() {
  return {
      {.name = "unary",
       .summary = "A function of each element",
       .inputs = {"x"},
       .results = {"values"},
       .options = {required({"--function", "NAME", function_names(ops::unary_builtins()),
                             [](Settings& s, Text t) {
                               s.unary = parse_function<Unary>(ops::unary_builtins(), t);
                             }})},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {unary(commands, s.unary, in[0])};
       }},
      {.name = "binary",
       .summary = "A function of two arrays, which broadcast",
       .inputs = {"a", "b"},
       .results = {"values"},
       .options = {required({"--function", "NAME", function_names(ops::binary_builtins()),
                             [](Settings& s, Text t) {
                               s.binary = parse_function<Binary>(ops::binary_builtins(), t);
                             }})},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {binary(commands, s.binary, in[0], in[1])};
       }},
      {.name = "select",
       .summary = "One array's element where the condition holds, and another's elsewhere",
       .inputs = {"condition", "if_true", "if_false"},
       .results = {"values"},
       .record = [](Commands& commands, const Tensors& in, const Settings&) -> Tensors {
         return {select(commands, in[0], in[1], in[2])};
       }},
      {.name = "cast",
       .summary = "Convert to another dtype",
       .inputs = {"x"},
       .results = {"values"},
       .options = {required(dtype_option("That of the result"))},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {cast(commands, in[0], s.dtype.value_or(f32))};
       }},
  };
}

std::vector<Operation> product_operations() {
  return {
      {.name = "matmul",
       .summary = "The matrix product, by NumPy's rules",
       .inputs = {"a", "b"},
       .results = {"values"},
       .record = [](Commands& commands, const Tensors& in, const Settings&) -> Tensors {
         return {matmul(commands, in[0], in[1])};
       }},
      {.name = "attention",
       .summary = "softmax(scale q k^T) v, for arrays of [batch, heads, positions, size]",
       .inputs = {"q", "k", "v"},
       .results = {"values"},
       .options = {{"--causal", "", "Hide later keys; the queries align with the last keys",
                    [](Settings& s, Text) { s.attention.causal = true; }},
                   {"--window", "N", "Hide the keys that are this far from a query, or farther",
                    [](Settings& s, Text t) { s.attention.window = parse_integer<int64_t>(t); }},
                   {"--scale", "X", "The factor of the scores (default: 1 / sqrt(head size))",
                    [](Settings& s, Text t) { s.attention.scale = parse_f32(t); }},
                   {"--softcap", "X", "Turn each scaled score s into X tanh(s / X)",
                    [](Settings& s, Text t) { s.attention.softcap = parse_f32(t); }}},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {attention(commands, in[0], in[1], in[2], s.attention)};
       }},
  };
}

}  // namespace

std::vector<Operation> operations() {
  std::vector<Operation> all{arange_operation(), search_operation<argmax>("argmax", "largest"),
                             search_operation<argmin>("argmin", "smallest")};
  for (const auto& family : {sort_operations(),
                             sort_stage_operations(),
                             {fill_random_operation()},
                             distribution_operations(),
                             layout_operations(),
                             elementwise_operations(),
                             product_operations()}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  return all;
}

}  // namespace lanewise::cli
