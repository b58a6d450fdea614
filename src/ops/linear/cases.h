#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/ops/linear.h>

#include "suite/harness/case.h"
#include "suite/harness/tolerance.h"

namespace lanewise::suite {

/// How the tokens choose their experts.
enum class Choices : uint8_t {
  even,
  lopsided,  ///< The last expert gets nearly all tokens, and most experts get none.
};

struct ExpertsSpec {
  int64_t count = 1;
  int64_t chosen = 1;
  bool has_row_for_each = false;  ///< Whether x is [T, k, K].
  Choices choices = Choices::even;
  DType dtype = i32;
};

inline constexpr float norm_eps = 3;

struct LinearSpec {
  std::string format = "q4_0";
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 32;
  DType dtype = bf16;
  std::optional<DType> out_dtype;
  Layout in = Layout::contiguous;
  Layout out = Layout::contiguous;
  bool has_bias = false;
  std::optional<Swiglu> swiglu;
  Activation activation = Activation::none;
  bool has_residual = false;  ///< The residual is the output itself.
  bool exact_activations = false;
  std::optional<ExpertsSpec> experts;
  bool has_norm = false;
  /// Whether the weights are a plain tensor, in which case `format` is the dtype.
  bool is_dense = false;

  int64_t rows() const { return m * (experts ? experts->chosen : 1); }
  int64_t columns() const { return swiglu ? n / 2 : n; }
};

/// Gives the spec dense weights of its own dtype.
LinearSpec dense(LinearSpec spec);
LinearSpec normed(LinearSpec spec);
LinearSpec biased(LinearSpec spec);

/// The inputs of a case. Those that its spec has are added to the fixture in this order.
struct LinearInputs {
  /// `cuts` lists the rows at which the weights are split into separate matrices.
  LinearInputs(const LinearSpec& spec, Fixture& fixture, std::vector<int64_t> cuts = {});

  std::vector<Weights> weights;  ///< They add an input for each of the format's parts.
  Tensor x;
  Tensor experts;
  LinearOptions options;  ///< The bias, then the norm's weight. A residual comes after them.
};

Case linear_case(const LinearSpec& spec);

/// The whole result must match the reference under one of the roundings that `linear` allows.
void check_linear(const LinearSpec& spec, const Observed& seen);
/// Passes if `check` does under one of those roundings. It gets the reference for all of `linear`'s
/// result.
void check_estimates(const LinearSpec& spec, const Observed& seen,
                     const std::function<void(const std::vector<Estimate>&)>& check);

void add_linear_argmax_cases(std::vector<Case>& cases);
void add_linear_epilogue_cases(std::vector<Case>& cases);
void add_linear_speed_rows(std::vector<Case>& cases);

}  // namespace lanewise::suite
