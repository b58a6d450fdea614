#include <lanewise/ops/gather.h>
#include <lanewise/ops/permute.h>

#include "cli/operations/families.h"

namespace lanewise::cli {
namespace {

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

}  // namespace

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

std::vector<Operation> indexing_operations() {
  return {
      {.name = "gather",
       .summary = "The elements that indices name along an axis",
       .inputs = {"x", "indices"},
       .results = {"values"},
       .options = {axis_option("Default: the first")},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {gather(commands, in[0], in[1], s.axis.value_or(0))};
       }},
      {.name = "scatter",
       .summary = "Replace the elements that indices name along an axis",
       .inputs = {"x", "indices", "values"},
       .results = {"values"},
       .options = {axis_option("Default: the first")},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {scatter(commands, in[0], in[1], in[2], s.axis.value_or(0))};
       }},
      {.name = "embedding",
       .summary = "The rows of a table that ids name",
       .inputs = {"table", "ids"},
       .results = {"values"},
       .record = [](Commands& commands, const Tensors& in, const Settings&) -> Tensors {
         return {embedding(commands, in[0], in[1])};
       }},
  };
}

}  // namespace lanewise::cli
