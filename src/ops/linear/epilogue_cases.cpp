// Users' epilogues that see a site, after each main loop.

#include <cmath>

#include <lanewise/dsl.h>
#include <lanewise/ops/experts.h>

#include "ops/linear/cases.h"

namespace lanewise::suite {
namespace {

/// The reference's sums, as [rows, n].
struct Sums {
  const std::vector<Estimate>& all;
  int64_t rows;
  int64_t n;

  const Estimate& at(int64_t row, int64_t column) const { return all[row * n + column]; }
  /// The even sum of a pair, less the odd one, plus an exact number.
  Estimate difference(int64_t row, int64_t pair, double addend) const {
    const Estimate& even = at(row, 2 * pair);
    const Estimate& odd = at(row, 2 * pair + 1);
    const double size = std::abs(even.value) + std::abs(odd.value) + std::abs(addend);
    return {even.value - odd.value + addend, even.error + odd.error + size * 0x1p-22};
  }
};

struct SiteTest {
  std::string name;
  Epilogue epilogue;
  Dims (*out_shape)(const Dims& leading, int64_t n);
  /// An element of `out`. The operand has the value `column % 7` in each column of the result.
  Estimate (*expected)(const Sums& sums, int64_t index);
};

Dims with_columns(const Dims& leading, int64_t n) {
  Dims shape = leading;
  shape.push_back(n);
  return shape;
}

const SiteTest& swapped_pairs() {
  static const SiteTest test{
      "swapped-pairs",
      Epilogue::at_site([](const EpilogueSite& site, const Val& sums, const auto& /*in*/) {
        const auto [even, odd] = site.pairs(sums);
        return select((site.row() + site.column()) % 5 == 0, 0, site.interleave(odd, even));
      }),
      with_columns, [](const Sums& sums, int64_t i) {
        return (i / sums.n + i % sums.n) % 5 == 0 ? Estimate{} : sums.all[i ^ 1];
      }};
  return test;
}

Val difference_at(const EpilogueSite& site, const Val& sums, const std::vector<Val>& in) {
  const auto [even, odd] = site.pairs(sums);
  return even - odd + cast(in[0] + cast(site.column() % 3 - site.row() % 2, i32), f32);
}

Estimate expected_difference(const Sums& sums, int64_t row, int64_t pair) {
  return sums.difference(row, pair, static_cast<double>(pair % 7 + pair % 3 - row % 2));
}

const SiteTest& halved() {
  static const SiteTest test{
      "halved", Epilogue::at_site(difference_at, {.halves = true}),
      [](const Dims& leading, int64_t n) { return with_columns(leading, n / 2); },
      [](const Sums& sums, int64_t i) {
        return expected_difference(sums, i / (sums.n / 2), i % (sums.n / 2));
      }};
  return test;
}

/// The last column is out of range, and so is skipped.
const SiteTest& halved_and_transposed() {
  static const SiteTest test{
      "halved-transposed",
      Epilogue::storing(
          [](const EpilogueSite& site, const Val& sums, const auto& in) {
            site.store({site.column(), site.row()}, difference_at(site, sums, in));
          },
          {.halves = true}),
      [](const Dims& leading, int64_t n) { return Dims{n / 2 - 1, leading.product()}; },
      [](const Sums& sums, int64_t i) {
        return expected_difference(sums, i % sums.rows, i / sums.rows);
      }};
  return test;
}

/// It would show an element that a kernel hands over twice, or padding that it does not mask.
const SiteTest& row_sums() {
  static const SiteTest test{
      "row-sums",
      Epilogue::storing([](const EpilogueSite& site, const Val& sums, const auto& /*in*/) {
        site.combine({site.row()}, sums + 1, Combine::add);
      }),
      [](const Dims& leading, int64_t /*n*/) { return Dims{leading.product() + 1}; },
      [](const Sums& sums, int64_t row) {
        Estimate total;
        for (int64_t column = 0; row < sums.rows && column < sums.n; ++column) {
          const Estimate& term = sums.at(row, column);
          total.value += term.value + 1;
          total.error += term.error + (std::abs(term.value) + 1) * summing_error(sums.n);
        }
        return total;
      }};
  return test;
}

Job prepare_at_site(const LinearSpec& spec, const SiteTest& test, Fixture& fixture) {
  LinearInputs in(spec, fixture);
  const auto modulo = [](int64_t divisor) {
    return data::formula("", [=](int64_t index) { return index % divisor; });
  };
  in.options.epilogue = test.epilogue;
  in.options.operands = {
      fixture.input(i32, {test.epilogue.halves() ? spec.n / 2 : spec.n}, modulo(7))};
  const Dims shape = test.out_shape(spec.experts ? in.experts.shape() : Dims{spec.m}, spec.n);
  const Tensor out = &test == &row_sums()
                         ? fixture.in_place(f32, shape, modulo(1), Layout::contiguous)
                         : fixture.output(spec.dtype, shape, spec.out);
  const auto record = [=](Commands& commands) {
    if (!spec.experts) return linear(commands, in.x, in.weights[0], out, in.options);
    expert_linear(commands, in.x, std::get<PackedWeights>(in.weights[0]), in.experts, out,
                  in.options);
  };
  return {record, [spec, &test](const Observed& seen) {
            check_estimates(spec, seen, [&](const std::vector<Estimate>& all) {
              const Sums sums{all, spec.rows(), spec.n};
              for (int64_t i = 0; i < seen.outputs[0].size(); ++i)
                expect_near(test.name, seen.outputs[0], i, test.expected(sums, i));
            });
          }};
}

void add_site_cases(const Group& group, const LinearSpec& spec) {
  for (const SiteTest* test :
       {&swapped_pairs(), &halved(), &halved_and_transposed(), &row_sums()}) {
    Case made = linear_case(spec);
    made.details.push_back(test->name);
    made.prepare = [spec, test](Fixture& fixture) { return prepare_at_site(spec, *test, fixture); };
    group.add(made);
  }
}

}  // namespace

void add_linear_epilogue_cases(std::vector<Case>& cases) {
  const Group group(cases, "epilogues");
  const Group full = group.standard_if(false);
  for (const int64_t m : {1, 3, 20, 70}) {
    const Group& own = m == 3 ? full : group;
    add_site_cases(own, biased({"q4_0", m, 70, 96}));
    add_site_cases(m == 20 ? full : own, biased(dense({"", m, 144, 96})));
    add_site_cases(full, normed({"q8_0", m, 22, 64, f16, {}, {}, Layout::strided}));
    add_site_cases(full, normed(dense({"", m, 22, 64, f32, {}, {}, Layout::strided})));
    for (const Tuning& form : {Tuning{{"simt", 1}}, {{"simt", 0}}, {{"wide_index", 1}}}) {
      add_site_cases(full.tuned(form), {"q4_0", m, 70, 96});
      add_site_cases(full.tuned(form), dense({"", m, 70, 96}));
    }
    LinearSpec experts = biased({"q4_0", m, 22, 64});
    experts.experts = ExpertsSpec{6, 2};
    add_site_cases(m == 20 ? group : full, experts);
  }
  add_site_cases(group.tuned({{"matmul.splits", 2}}), biased(dense({"", 20, 70, 256})));
  add_site_cases(full.tuned({{"linear.splits", 2}}), biased({"q4_0", 40, 70, 512}));
  add_site_cases(full, dense({"", 800, 1100, 32}));
}

}  // namespace lanewise::suite
