#include "suite/linear/linear.h"

#include <set>

#include <lanewise/ops/experts.h>

#include "base/fail.h"
#include "ops/names.h"
#include "suite/weights/stored.h"

namespace lanewise::suite {
namespace {

int64_t expert_of(const ExpertsSpec& experts, int64_t choice) {
  const bool is_free = experts.choices == Choices::even || choice % 16 == 5;
  return is_free ? static_cast<int64_t>(scramble(choice) % experts.count) : experts.count - 1;
}

/// With the axis of the experts in front, if there are any.
Dims for_each_expert(const LinearSpec& spec, const Dims& shape) {
  Dims whole = spec.experts ? Dims{spec.experts->count} : Dims{};
  for (const int64_t extent : shape) whole.push_back(extent);
  return whole;
}

Dims x_shape(const LinearSpec& spec) {
  if (spec.experts && spec.experts->has_row_for_each) return {spec.m, spec.experts->chosen, spec.k};
  return {spec.m, spec.k};
}

Job prepare(const LinearSpec& spec, Fixture& fixture) {
  const PackedWeights weights = random_weights(fixture, WeightFormat::named(spec.format),
                                               for_each_expert(spec, {spec.n, spec.k}));
  const Tensor x = fixture.input(spec.dtype, x_shape(spec), data::seeded(1), spec.in);
  Dims shape{spec.m};
  Tensor experts;
  if (spec.experts) {
    shape.push_back(spec.experts->chosen);
    const auto expert = [chosen = *spec.experts](int64_t choice) {
      return expert_of(chosen, choice);
    };
    experts = fixture.input(spec.experts->dtype, shape, data::formula("", expert), spec.in);
  }
  shape.push_back(spec.columns());
  LinearOptions options{.swiglu = spec.swiglu,
                        .activation = spec.activation,
                        .exact_activations = spec.exact_activations};
  if (spec.has_bias)
    options.bias =
        fixture.input(spec.dtype, for_each_expert(spec, {spec.n}), data::seeded(2), spec.in);
  const DType dtype = spec.out_dtype.value_or(spec.dtype);
  const Tensor out = spec.has_residual ? fixture.in_place(dtype, shape, data::seeded(3), spec.out)
                                       : fixture.output(dtype, shape, spec.out);
  if (spec.has_residual) options.residual = out;
  const auto record = [=](Commands& commands) {
    if (experts.defined()) return expert_linear(commands, x, weights, experts, out, options);
    linear(commands, x, weights, out, options);
  };
  return {record, [spec](const Observed& seen) { check_linear(spec, seen); }};
}

/// The matrices that some token needs.
int64_t matrices_read(const LinearSpec& spec) {
  if (!spec.experts) return 1;
  std::set<int64_t> chosen;
  for (int64_t choice = 0; choice < spec.rows(); ++choice)
    chosen.insert(expert_of(*spec.experts, choice));
  return std::ssize(chosen);
}

std::string experts_detail(const ExpertsSpec& experts) {
  return fmt::format("experts={}of{}{}{}{}", experts.chosen, experts.count,
                     experts.has_row_for_each ? "-rows" : "",
                     experts.choices == Choices::lopsided ? "-lopsided" : "",
                     experts.dtype != i32 ? fmt::format("-{}", experts.dtype) : "");
}

}  // namespace

Case linear_case(const LinearSpec& spec) {
  const DType out_dtype = spec.out_dtype.value_or(spec.dtype);
  return {
      .op = spec.experts ? "expert_linear" : "linear",
      .dtype = spec.dtype,
      .shape = {spec.m, spec.n, spec.k},
      .details = {"weights=" + spec.format, spec.experts ? experts_detail(*spec.experts) : "",
                  layout_detail("in", spec.in), layout_detail("out", spec.out),
                  spec.out_dtype ? fmt::format("to={}", out_dtype) : "",
                  detail_if(spec.has_bias, "bias"), detail_if(spec.swiglu.has_value(), "swiglu"),
                  detail_if(
                      spec.activation != Activation::none,
                      std::string(ops::activation_names.at(static_cast<size_t>(spec.activation)))),
                  detail_if(spec.has_residual, "in-place"),
                  detail_if(spec.exact_activations, "exact")},
      .bytes =
          matrices_read(spec) * stored_bytes(WeightFormat::named(spec.format), {spec.n, spec.k}) +
          x_shape(spec).product() * size_of(spec.dtype) +
          spec.rows() * spec.columns() * size_of(out_dtype),
      .flops = 2 * spec.rows() * spec.n * spec.k,
      .prepare = [spec](Fixture& fixture) { return prepare(spec, fixture); }};
}

}  // namespace lanewise::suite
