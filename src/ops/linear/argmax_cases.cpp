#include <cmath>

#include "ops/linear/cases.h"
#include "suite/harness/expectations.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

/// Any index passes whose logit may be the largest, within the error bounds.
void check_argmax(const std::vector<Estimate>& sums, const std::vector<Array>& outputs) {
  const Array& indices = outputs[0];
  const int64_t n = std::ssize(sums) / indices.size();
  for (int64_t row = 0; row < indices.size(); ++row) {
    const auto chosen = static_cast<int64_t>(indices[row]);
    if (chosen < 0 || chosen >= n) mismatch("row {} has the index {}, of {}", row, chosen, n);
    const Estimate& own = sums[row * n + chosen];
    if (outputs.size() > 1 && !(std::abs(outputs[1].number(row) - own.value) <= own.error))
      mismatch("row {} has the value {}, but its sum is {}", row, outputs[1].number(row),
               own.value);
    for (int64_t i = 0; i < n; ++i) {
      const Estimate& other = sums[row * n + i];
      if (other.value - other.error > own.value + own.error)
        mismatch("row {} has the index {}, but {} is greater", row, chosen, i);
    }
  }
}

Case argmax_case(const LinearSpec& spec, DType index_dtype = i64, bool has_values = false) {
  Case made = linear_case(spec);
  made.op = "linear_argmax";
  made.details.push_back(detail_if(has_values, "values"));
  made.prepare = [=](Fixture& fixture) -> Job {
    const LinearInputs in(spec, fixture);
    const ArgmaxResult out{fixture.output(index_dtype, {spec.m}),
                           has_values ? fixture.output(f32, {spec.m}) : Tensor()};
    return {
        [=](Commands& commands) { linear_argmax(commands, in.x, in.weights[0], out, in.options); },
        [=](const Observed& seen) {
          check_estimates(spec, seen, [&](const auto& sums) { check_argmax(sums, seen.outputs); });
        }};
  };
  return made;
}

void add_argmax_forms(const Group& group) {
  const Group full = group.standard_if(false);
  for (const LinearSpec& one : {LinearSpec{"q4_0", 1, 333, 160}, dense({"", 1, 333, 160})}) {
    LinearSpec many = one;
    many.m = 7;
    group.add(argmax_case(normed(one)));
    group.add(argmax_case(biased(one), i32, true));
    group.add(argmax_case(normed(many), u32, true));
    many.m = 70;
    group.standard_if(one.is_dense).add(argmax_case(biased(many), i32, true));
    full.tuned({{"linear_argmax.fused", 0}}).add(argmax_case(many));
    many.k = 2048;  // It takes split-K.
    full.tuned({{"linear_argmax.fused", 1}}).add(argmax_case(many));
  }
  full.add(argmax_case({"q8_0", 1, 70001, 32}));
  full.add(argmax_case(dense({"", 1, 70001, 32, f32})));
}

}  // namespace

void add_linear_argmax_cases(std::vector<Case>& cases) {
  for (const Tuning& form : kernel_forms())
    add_argmax_forms(Group(cases, "fused").tuned(form).standard_if(!form.contains("wide_index")));
  Group(cases, "refusals")
      .add(refusal("linear_argmax", "no rows of weights", [](Commands& c, Fixture& f) {
        linear_argmax(c, f.input(f32, {1, 32}), f.input(f32, {0, 32}));
      }));
}

}  // namespace lanewise::suite
