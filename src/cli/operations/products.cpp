#include <lanewise/ops/matmul.h>

#include "cli/operations/families.h"

namespace lanewise::cli {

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
      {.name = "rope",
       .summary = "Rotary position embedding along the last axis",
       .inputs = {"x", "positions"},
       .results = {"values"},
       .options = {{"--size", "N", "How many of a row's elements rotate (default: all)",
                    [](Settings& s, Text t) { s.size = parse_integer<int64_t>(t); }},
                   {"--base", "X", "The base of the frequencies (default: 10000)",
                    [](Settings& s, Text t) { s.rope.base = parse_number(t).to_double(); }},
                   {"--interleaved", "", "Pair neighbours, and not the two halves",
                    [](Settings& s, Text) { s.rope.interleaved = true; }}},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         RopeOptions options = s.rope;
         options.size = s.size ? *s.size : in[0].extent(-1);
         return {rope(commands, in[0], in[1], RopeTable(commands.device(), options))};
       }},
  };
}

}  // namespace lanewise::cli
