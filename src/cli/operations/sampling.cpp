#include <lanewise/ops/sample.h>
#include <lanewise/ops/topk.h>

#include "cli/operations/families.h"

namespace lanewise::cli {

std::vector<Operation> sampling_operations() {
  return {
      {.name = "topk",
       .summary = "The k largest elements along an axis, best first",
       .inputs = {"x"},
       .results = {"values", "indices"},
       .options = {required({"--k", "N", "How many",
                             [](Settings& s, Text t) { s.k = parse_integer<int64_t>(t); }}),
                   axis_option("Default: the last"),
                   {"--smallest", "", "Take the smallest",
                    [](Settings& s, Text) { s.smallest = true; }}},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         const TopkResult best = topk(commands, in[0], s.k, {s.axis.value_or(-1), !s.smallest});
         return {best.values, best.indices};
       }},
      {.name = "sample",
       .summary = "Draw a token from each row of logits",
       .inputs = {"logits"},
       .results = {"ids"},
       .options = {{"--temperature", "X", "Divides the logits; 0 takes the best (default: 1)",
                    [](Settings& s, Text t) { s.sample.temperature = parse_f32(t); }},
                   {"--top-k", "N", "Keep the N best tokens (default: all)",
                    [](Settings& s, Text t) { s.sample.top_k = parse_integer<int64_t>(t); }},
                   {"--top-p", "X", "Keep the fewest best whose probabilities reach X (default: 1)",
                    [](Settings& s, Text t) { s.sample.top_p = parse_f32(t); }},
                   {"--min-p", "X",
                    "Keep those at least X times as likely as the best (default: 0)",
                    [](Settings& s, Text t) { s.sample.min_p = parse_f32(t); }},
                   seed_option(),
                   offset_option()},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         SampleOptions options = s.sample;
         options.seed = s.uniform.seed;
         options.offset = s.uniform.offset;
         return {sample(commands, in[0], options)};
       }},
  };
}

}  // namespace lanewise::cli
