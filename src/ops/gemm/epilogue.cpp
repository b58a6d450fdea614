#include "ops/gemm/epilogue.h"

#include <algorithm>

#include <lanewise/dsl.h>

#include "base/arithmetic.h"

namespace lanewise::ops::gemm {
namespace {

std::vector<Val> with_halves_widened(const std::vector<Val>& operands) {
  std::vector<Val> all;
  for (const Val& each : operands) all.push_back(is_half(each.dtype()) ? cast(each, f32) : each);
  return all;
}

}  // namespace

size_t EpilogueSpec::wide_steps() const {
  const auto halving = std::ranges::find(steps, true, &Step::halves);
  return halving == steps.end() ? 0 : halving - steps.begin() + 1;
}

GemmEpilogue::GemmEpilogue(Kernel& k, const EpilogueSpec& spec) : spec_(spec) {
  ViewSpec out = spec.out.spec(spec.rank);
  for (const auto& [step, name, role, form, rank] : spec.parameters) {
    if (role == Role::scalar) {
      scalars_.emplace(name, k.scalar(name, form.dtype));
    } else {
      views_.emplace(name, role == Role::output ? k.inout(name, form.dtype, form.spec(rank))
                                                : k.in(name, form.dtype, form.spec(rank)));
    }
    if (role == Role::residual) out.may_alias = name;
  }
  k.variant("halves", spec.halves());
  views_.emplace("out", k.variant("stores", spec.stores())
                            ? k.in("out", spec.out.dtype, spec.out.spec(spec.rank))
                            : k.out("out", spec.out.dtype, out));
}

VectorSite GemmEpilogue::site(const Val& row, const Val& column, int width,
                              const Val& matrix) const {
  return VectorSite({matrix, row, column, iota(column.dtype(), width), width,
                     out().extent(-1) << (spec_.halves() ? 1 : 0)});
}

std::vector<Val> GemmEpilogue::load(const Site& site, size_t step) const {
  std::vector<Val> operands;
  for (const StepParameter& parameter : spec_.parameters) {
    if (parameter.step != step || parameter.role > Role::matrix_operand) continue;
    const View& view = views_.at(parameter.name);
    operands.push_back(parameter.role == Role::matrix_operand ? site.load_by_matrix(view)
                                                              : site.load(view));
  }
  if (const Step& own = spec_.steps[step]; own.preload != nullptr) {
    for (const Val& more : own.preload(site, {*this, own})) operands.push_back(more);
  }
  return operands;
}

GemmEpilogue::Loaded GemmEpilogue::preload(const Site& site, bool only_by_matrix) const {
  Loaded loaded;
  std::unique_ptr<Site> halved;
  for (size_t i = 0; i < spec_.steps.size(); ++i) {
    if (spec_.steps[i].halves) halved = site.halved();
    const auto varies_by_row = [&](const StepParameter& parameter) {
      return parameter.step == i && parameter.role != Role::matrix_operand;
    };
    if (only_by_matrix && std::ranges::any_of(spec_.parameters, varies_by_row)) continue;
    // A cast waits for its load, so it comes early only where several sites share it.
    const std::vector<Val> operands = load(halved ? *halved : site, i);
    loaded.emplace(i, only_by_matrix ? with_halves_widened(operands) : operands);
  }
  return loaded;
}

Val GemmEpilogue::apply(const Site& site, const Val& values, size_t first, size_t end,
                        const Loaded& early) const {
  if (first == end) return values;
  const Step& step = spec_.steps[first];
  const std::unique_ptr<Site> halved = step.halves ? site.halved() : nullptr;
  const Site& own = halved ? *halved : site;
  const StepInputs in{
      *this, step, with_halves_widened(early.contains(first) ? early.at(first) : load(own, first))};
  return apply(own, step.apply(own, values, in), first + 1, end, early);
}

void GemmEpilogue::finish(const Site& site, const Val& acc, const Loaded& early) const {
  const Val values = apply(site, acc, 0, spec_.steps.size(), early);
  if (!spec_.stores()) (spec_.halves() ? *site.halved() : site).store(out(), values);
}

}  // namespace lanewise::ops::gemm
