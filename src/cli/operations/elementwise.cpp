
#include "cli/operations/families.h"
#include "ops/elementwise/builtins.h"

namespace lanewise::cli {

std::vector<Operation> elementwise_operations() {
  return {
      {.name = "unary",
       .summary = "A function of each element",
       .inputs = {"x"},
       .results = {"values"},
       .options = {function_option<[] { return names_of(ops::unary_builtins()); }>()},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {unary(commands, static_cast<Unary>(s.function), in[0])};
       }},
      {.name = "binary",
       .summary = "A function of two arrays, which broadcast",
       .inputs = {"a", "b"},
       .results = {"values"},
       .options = {function_option<[] { return names_of(ops::binary_builtins()); }>()},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {binary(commands, static_cast<Binary>(s.function), in[0], in[1])};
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

}  // namespace lanewise::cli
