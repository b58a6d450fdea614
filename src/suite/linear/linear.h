#pragma once

#include <optional>
#include <string>
#include <vector>

#include <lanewise/ops/linear.h>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// How the tokens choose their experts.
enum class Choices : uint8_t {
  even,
  lopsided,  ///< The last expert gets nearly all, and most get none.
};

struct ExpertsSpec {
  int64_t count = 1;
  int64_t chosen = 1;
  bool has_row_for_each = false;  ///< Whether x is [T, k, K].
  Choices choices = Choices::even;
  DType dtype = i32;
};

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
  bool has_residual = false;  ///< In place.
  bool exact_activations = false;
  std::optional<ExpertsSpec> experts;

  int64_t rows() const { return m * (experts ? experts->chosen : 1); }
  int64_t columns() const { return swiglu ? n / 2 : n; }
};

Case linear_case(const LinearSpec& spec);

/// The inputs are the weights' parts, x, and those of the experts, the bias and the residual that
/// the spec has. The whole result must follow one of the roundings that the call is allowed.
void check_linear(const LinearSpec& spec, const Observed& seen);

void add_linear_cases(std::vector<Case>& cases);
void add_linear_speed_rows(std::vector<Case>& cases);

}  // namespace lanewise::suite
