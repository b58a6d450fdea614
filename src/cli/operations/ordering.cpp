#include <lanewise/ops/argmax.h>
#include <lanewise/ops/sort.h>

#include "cli/operations/families.h"

namespace lanewise::cli {
namespace {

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

}  // namespace

std::vector<Operation> ordering_operations() {
  return joined({{search_operation<argmax>("argmax", "largest"),
                  search_operation<argmin>("argmin", "smallest")},
                 sort_operations(),
                 sort_stage_operations()});
}

}  // namespace lanewise::cli
