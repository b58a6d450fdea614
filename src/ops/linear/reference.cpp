#include <algorithm>
#include <cmath>
#include <map>

#include "base/float_bits.h"
#include "ops/gemm/reference_epilogues.h"
#include "ops/linear/cases.h"
#include "ops/weights/reference_formats.h"
#include "suite/harness/parallel.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

/// What a call may round. The reference models each choice exactly, since a tolerance wide enough
/// for all of them would hide a dropped term.
enum class Rounded : uint8_t { nothing, activations, weights };

void quantize_to_int8(std::span<double> values) {
  constexpr size_t unit = 32;
  for (size_t first = 0; first < values.size(); first += unit) {
    float largest = 0;
    for (const double value : values.subspan(first, unit))
      largest = std::max(largest, static_cast<float>(std::abs(value)));
    const float factor = largest > 0 ? 127 / largest : 0;
    for (double& value : values.subspan(first, unit))
      value = std::nearbyint(value * factor) * largest / 127;
  }
}

void normalize(std::vector<double>& values, const Array& weight) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  const double root = std::sqrt(squares / static_cast<double>(values.size()) + norm_eps);
  for (int64_t i = 0; i < weight.size(); ++i) values[i] *= weight.number(i) / root;
}

/// A weight row, and the magnitude that each weight contributes to the error bound.
struct WeightRow {
  std::vector<double> values;
  std::vector<double> sizes;
};

class Checker {
 public:
  Checker(const LinearSpec& spec, const Observed& seen, Rounded rounded)
      : spec_(spec), seen_(seen), rounded_(rounded), format_(WeightFormat::named(spec.format)) {
    size_t next = format_.coding().parts.size();
    x_ = &seen.inputs.at(next++);
    if (spec.experts) experts_ = &seen.inputs.at(next++);
    if (spec.has_bias) bias_ = &seen.inputs.at(next++);
    if (spec.has_norm) norm_ = &seen.inputs.at(next++);
    if (spec.has_residual) residual_ = &seen.inputs.at(next);
  }

  void check() const {
    constexpr int64_t most_multiply_adds = 1 << 25;
    constexpr int64_t most_columns = 256;
    const int64_t dots = most_multiply_adds / spec_.k;
    const auto columns =
        sample_of(spec_.columns(), std::max(dots / spec_.rows() / 8, most_columns), 1);
    std::map<int64_t, std::map<int64_t, std::vector<double>>> rows_by_expert;
    for (const int64_t row : sample_of(spec_.rows(), dots / std::ssize(columns), 2))
      rows_by_expert[expert_of_row(row)][row] = activations(row);
    for (const auto& entry : rows_by_expert) {
      const auto check_some = [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) check_column(entry.first, columns[i], entry.second);
      };
      in_parallel(std::ssize(columns), check_some, std::ssize(entry.second) * spec_.k);
    }
  }

  /// For a spec without SwiGLU, an activation or a residual.
  std::vector<Estimate> all_sums() const {
    std::vector<Estimate> sums(spec_.rows() * spec_.n);
    std::map<int64_t, std::map<int64_t, std::vector<double>>> rows_by_expert;
    for (int64_t row = 0; row < spec_.rows(); ++row)
      rows_by_expert[expert_of_row(row)][row] = activations(row);
    for (const auto& [expert, rows] : rows_by_expert) {
      for (int64_t column = 0; column < spec_.n; ++column) {
        const WeightRow own = weights(expert * spec_.n + column);
        for (const auto& [row, x] : rows)
          sums[row * spec_.n + column] = sum_of(x, own, expert * spec_.n + column);
      }
    }
    return sums;
  }

 private:
  int64_t expert_of_row(int64_t row) const {
    return experts_ != nullptr ? static_cast<int64_t>((*experts_)[row]) : 0;
  }

  std::vector<double> activations(int64_t row) const {
    const int64_t source = row / (spec_.rows() / (x_->size() / spec_.k));
    std::vector<double> values;
    for (int64_t i = 0; i < spec_.k; ++i) values.push_back(x_->number(source * spec_.k + i));
    if (norm_ != nullptr) normalize(values, *norm_);
    if (rounded_ == Rounded::activations) quantize_to_int8(values);
    return values;
  }

  WeightRow weights(int64_t number) const {
    WeightRow row;
    for (const Weight& weight : dequantize_row(format_, seen_.inputs, number)) {
      const DType dtype = rounded_ == Rounded::weights ? spec_.dtype : f32;
      row.values.push_back(decode_float(dtype, encode_float(dtype, weight.value())));
      row.sizes.push_back(std::abs(weight.scale * weight.level) +
                          std::abs(weight.offset.value_or(0)));
    }
    return row;
  }

  Estimate sum_of(const std::vector<double>& x, const WeightRow& row, int64_t number) const {
    double sum = 0;
    double sizes = 0;
    for (size_t i = 0; i < x.size(); ++i) {
      sum += x[i] * row.values[i];
      sizes += std::abs(x[i]) * row.sizes[i];
    }
    const Estimate product{sum, summing_error(spec_.k) * sizes};
    return bias_ == nullptr ? product : plus(product, bias_->number(number));
  }

  void check_column(int64_t expert, int64_t column,
                    const std::map<int64_t, std::vector<double>>& rows) const {
    const int64_t first = expert * spec_.n + (spec_.swiglu ? 2 * column : column);
    const WeightRow own = weights(first);
    const WeightRow up = spec_.swiglu ? weights(first + 1) : WeightRow{};
    for (const auto& [row, x] : rows) {
      const int64_t index = row * spec_.columns() + column;
      Estimate result = sum_of(x, own, first);
      if (const std::optional<Swiglu>& s = spec_.swiglu)
        result = gated(result, sum_of(x, up, first + 1), s->limit, s->alpha, s->offset);
      result = activated(result, spec_.activation);
      if (residual_ != nullptr) result = plus(result, residual_->number(index));
      expect_near("product", seen_.outputs[0], index, result);
    }
  }

  const LinearSpec& spec_;
  const Observed& seen_;
  Rounded rounded_;
  WeightFormat format_;
  const Array* x_ = nullptr;
  const Array* experts_ = nullptr;
  const Array* bias_ = nullptr;
  const Array* norm_ = nullptr;
  const Array* residual_ = nullptr;
};

void with_any_rounding(const LinearSpec& spec, const Observed& seen,
                       const std::function<void(const Checker&)>& check) {
  std::string reasons;
  for (const auto& [rounded, name] : {std::pair{Rounded::activations, "activations"},
                                      {Rounded::weights, "weights"},
                                      {Rounded::nothing, "neither factor"}}) {
    if (rounded == Rounded::activations && (spec.exact_activations || spec.is_dense)) continue;
    try {
      return check(Checker(spec, seen, rounded));
    } catch (const Mismatch& error) {
      reasons +=
          fmt::format("{}with {} rounded, {}", reasons.empty() ? "" : "; ", name, error.what());
    }
  }
  throw Mismatch(reasons);
}

}  // namespace

void check_linear(const LinearSpec& spec, const Observed& seen) {
  const Array& out = seen.outputs[0];
  if (out.size() == 0) return;
  expect_written("product", out, 0, out.size());
  with_any_rounding(spec, seen, &Checker::check);
}

void check_estimates(const LinearSpec& spec, const Observed& seen,
                     const std::function<void(const std::vector<Estimate>&)>& check) {
  with_any_rounding(spec, seen, [&](const Checker& checker) { check(checker.all_sums()); });
}

}  // namespace lanewise::suite
