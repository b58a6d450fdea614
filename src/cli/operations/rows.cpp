#include <lanewise/ops/reduce.h>
#include <lanewise/ops/softmax.h>

#include "cli/operations/families.h"
#include "ops/names.h"

namespace lanewise::cli {
namespace {

using SoftmaxCall = Tensor (*)(Commands&, const Tensor&, const SoftmaxOptions&);

template <SoftmaxCall Apply>
Operation softmax_operation(const std::string& name, const std::string& summary) {
  return {.name = name,
          .summary = summary,
          .inputs = {"x"},
          .results = {"values"},
          .options = {axis_option("Default: the last"),
                      {"--scale", "X", "The factor of the scores (default: 1)",
                       [](Settings& s, Text t) { s.scale = parse_f32(t); }}},
          .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
            return {Apply(commands, in[0], {s.axis.value_or(-1), s.scale})};
          }};
}

using NormCall = Tensor (*)(Commands&, const Tensor&, const NormOptions&);

/// The inputs are x, and perhaps a weight and then a bias.
template <NormCall Apply>
Operation norm_operation(const std::string& name, const std::string& summary,
                         const std::vector<std::string>& inputs) {
  return {.name = name,
          .summary = summary,
          .inputs = inputs,
          .results = {"values"},
          .options = {{"--eps", "X", "Added under the root (default: 1e-6)",
                       [](Settings& s, Text t) { s.norm.eps = parse_f32(t); }}},
          .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
            NormOptions options = s.norm;
            if (in.size() > 1) options.weight = in[1];
            if (in.size() > 2) options.bias = in[2];
            return {Apply(commands, in[0], options)};
          }};
}

}  // namespace

std::vector<Operation> row_operations() {
  return {
      {.name = "reduce",
       .summary = "A reduction over any axes",
       .inputs = {"x"},
       .results = {"values"},
       .options = {function_option<[] { return ops::reduction_names; }>(),
                   {"--axes", "N,...", "The axes to reduce (default: all)",
                    [](Settings& s, Text t) { s.reduce.axes = parse_dims(t); }},
                   {"--keep-axes", "", "Leave them in the result, with an extent of 1",
                    [](Settings& s, Text) { s.reduce.keeps_axes = true; }}},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {reduce(commands, static_cast<Reduction>(s.function), in[0], s.reduce)};
       }},
      {.name = "scan",
       .summary = "Each element combined with those before it",
       .inputs = {"x"},
       .results = {"values"},
       .options = {function_option<[] { return ops::scan_names; }>(),
                   axis_option("Default: the last"),
                   {"--exclusive", "", "Leave the element itself out",
                    [](Settings& s, Text) { s.exclusive = true; }}},
       .record = [](Commands& commands, const Tensors& in, const Settings& s) -> Tensors {
         return {scan(commands, static_cast<Scan>(s.function), in[0],
                      {s.axis.value_or(-1), s.exclusive})};
       }},
      softmax_operation<softmax>("softmax", "The softmax along an axis"),
      softmax_operation<log_softmax>("log_softmax", "The logarithm of the softmax"),
      norm_operation<rms_norm>("rms_norm", "Each row over its root mean square, times a weight",
                               {"x", "weight"}),
      norm_operation<layer_norm>("layer_norm", "Each row standardised, times a weight, plus a bias",
                                 {"x", "weight", "bias"}),
      norm_operation<l2_norm>("l2_norm", "Each row over its length", {"x"}),
  };
}

}  // namespace lanewise::cli
