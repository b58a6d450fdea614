#include "dsl/formulas.h"

#include <fmt/format.h>

#include "dsl/trace.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

struct Form {
  int threads;
  int width;
};

/// Every form's group covers a divisor of this many elements.
constexpr size_t multiple = 192;

std::vector<Form> forms_for(DType dtype) {
  std::vector<Form> forms{{64, 1}, {1, 8}};
  if (is_full_run() || dtype == i16 || dtype == f32) forms.insert(forms.end(), {{1, 1}, {32, 2}});
  if (is_full_run()) forms.insert(forms.end(), {{1, 3}, {8, 3}});
  return forms;
}

std::vector<Numbers> cases_of(DType dtype) {
  const std::vector<Bits> edges = edge_values(dtype);
  const size_t count = edges.size();
  std::vector<Numbers> cases;
  for (size_t i = 0; i < count * count || i % multiple != 0; ++i) {
    const Bits x = edges[i % count];
    const Bits y = edges[i / count % count];
    const Bits z = edges[(i + i / count * 3) % count];
    cases.push_back({dtype, x, y, z, value_of(dtype, x), value_of(dtype, y), value_of(dtype, z)});
  }
  return cases;
}

void expect_results(const Formula& formula, const std::vector<Numbers>& cases, DType dtype,
                    const std::vector<Bits>& results) {
  for (size_t i = 0; i < cases.size(); ++i) {
    const Numbers& in = cases[i];
    const Bits expected = wrapped(dtype, formula.on_host(in));
    if (is_same_number(dtype, results[i], expected)) continue;
    ADD_FAILURE() << fmt::format("{} of {:#x}, {:#x}, {:#x} is {:#x}, but should be {:#x}",
                                 formula.name, in.x, in.y, in.z, results[i], expected);
    return;
  }
}

/// Also finds the dtype of each result.
std::vector<DType> check_folding(const std::vector<Formula>& formulas,
                                 const std::vector<Numbers>& cases) {
  SCOPED_TRACE("folded");
  const Target target = Target::named("cpu");
  dsl::Trace trace("folded", target);
  const auto constant = [&](Bits bits) {
    return trace.wrap(trace.builder().constant({cases[0].dtype, 1}, bits));
  };
  std::vector<DType> dtypes(formulas.size());
  for (size_t i = 0; i < formulas.size(); ++i) {
    std::vector<Bits> results;
    for (const Numbers& in : cases) {
      const Val result = formulas[i].on_device({constant(in.x), constant(in.y), constant(in.z)});
      results.push_back(trace.builder().function().constant(trace.unwrap(result)).value());
      dtypes[i] = result.dtype();
    }
    expect_results(formulas[i], cases, dtypes[i], results);
  }
  return dtypes;
}

void check_form(const std::vector<Formula>& formulas, const std::vector<Numbers>& cases,
                const std::vector<DType>& dtypes, Form form) {
  SCOPED_TRACE(fmt::format("{} threads of width {}", form.threads, form.width));
  const auto count = static_cast<int64_t>(cases.size());
  std::vector<Bits> operands;
  for (const auto operand : {&Numbers::x, &Numbers::y, &Numbers::z}) {
    for (const Numbers& in : cases) operands.push_back(in.*operand);
  }
  const Tensor input = upload_bits(cases[0].dtype, operands).reshaped({3, count});
  // A row holds one formula's results, whatever their size.
  const Tensor output = poisoned(u8, {std::ssize(formulas), 8 * count});
  const auto kernel = [&](Kernel& k) {
    k.threads(form.threads);
    const View in = k.in("in", cases[0].dtype, {.rank = 2, .alignment = 16});
    const View out = k.out("out", u8, {.rank = 2, .alignment = 16});
    const Val index = global_id() * form.width;
    const auto operand = [&](int i) { return in[i].load(index, {.width = form.width}); };
    const Vals values{operand(0), operand(1), operand(2)};
    for (size_t i = 0; i < formulas.size(); ++i) {
      const Val result = formulas[i].on_device(values);
      out[i].store(index * size_of(dtypes[i]),
                   dtypes[i] == boolean ? cast(result, u8) : bitcast(result, u8));
    }
  };
  launch(kernel, {count / (form.threads * form.width)}, {{"in", input}, {"out", output}});
  for (int i = 0; i < std::ssize(formulas); ++i) {
    expect_results(formulas[i], cases, dtypes[i],
                   download_bits(output.at(0, i).viewed_as(dtypes[i])));
  }
}

}  // namespace

void check_formulas(DType dtype, const std::vector<Formula>& formulas) {
  const std::vector<Numbers> cases = cases_of(dtype);
  const std::vector<DType> dtypes = check_folding(formulas, cases);
  for (const Form form : forms_for(dtype)) check_form(formulas, cases, dtypes, form);
}

}  // namespace lanewise
