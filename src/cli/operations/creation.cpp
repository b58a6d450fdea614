#include <lanewise/ops/arange.h>

#include "cli/operations/families.h"

namespace lanewise::cli {
namespace {

OperationOption shape_option() {
  return required({"--shape", "N,...", "The extents of the result",
                   [](Settings& s, Text t) { s.shape = parse_dims(t); }});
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

}  // namespace

std::vector<Operation> creation_operations() {
  return joined({{arange_operation(), fill_random_operation()}, distribution_operations()});
}

}  // namespace lanewise::cli
