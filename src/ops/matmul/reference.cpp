#include <algorithm>
#include <cmath>
#include <span>

#include "base/float_bits.h"
#include "ops/gemm/reference_epilogues.h"
#include "ops/matmul/cases.h"
#include "suite/harness/parallel.h"
#include "suite/harness/tolerance.h"

namespace lanewise::suite {
namespace {

// Limits on the cost of checking one case.
constexpr int64_t most_multiply_adds = int64_t{1} << 27;
constexpr int64_t most_of_a = int64_t{1} << 22;
constexpr int64_t most_of_b = int64_t{1} << 24;

/// The relative error of a product of two numbers that are each truncated to TF32.
constexpr double tf32_error = 0x1p-9;

/// Appends the `k` elements of row `line` of a, or of column `line` of b. A matrix has `count` such
/// lines, and `is_dense` says whether each is contiguous.
void read_line(const Array& factor, bool is_dense, int64_t matrix, int64_t line, int64_t count,
               int64_t k, std::vector<double>& numbers) {
  const int64_t first = matrix * count * k + line * (is_dense ? k : 1);
  for (int64_t i = 0; i < k; ++i) {
    numbers.push_back(decode_float(factor.dtype(), factor[first + i * (is_dense ? 1 : count)]));
  }
}

Estimate dot(const MatmulSpec& spec, std::span<const double> row, std::span<const double> column) {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    const double term = row[i] * column[i];
    sum += term;
    magnitudes += std::abs(term);
    squares += term * term;
  }
  if (spec.factors == Factors::integers) return {sum, 0};
  double error = summing_error(spec.k) * magnitudes;
  if (spec.allow_tf32 && spec.dtype == f32) {
    // Truncation biases every term toward zero, which scales the sum, and adds an independent error
    // to each, which grows as the root of the squares.
    error += tf32_error * std::min(magnitudes, std::abs(sum) + 2 * std::sqrt(squares));
  }
  return {sum, error};
}

class Checker {
 public:
  Checker(const MatmulSpec& spec, const Observed& seen)
      : spec_(spec), seen_(seen), batch_(spec.batch()), shape_(spec.result_shape()) {}

  void check_matrix(int64_t matrix) const {
    const int64_t k = std::max<int64_t>(spec_.k, 1);
    const int64_t dots = most_multiply_adds / batch_.product() / k;
    const int64_t fair_rows = std::max(static_cast<int64_t>(std::sqrt(dots)), dots / spec_.n);
    const auto rows = sample_of(spec_.m, std::min(fair_rows, most_of_a / k), matrix);
    const auto columns =
        sample_of(spec_.n, std::min(dots / std::ssize(rows), most_of_b / k), ~matrix);

    std::vector<double> left;
    for (const int64_t row : rows) {
      read_line(seen_.inputs[0], !spec_.a.is_transposed,
                broadcast_index(matrix, batch_, spec_.a_batch), row, spec_.m, spec_.k, left);
    }
    const auto check_columns = [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) check_column(matrix, columns[i], rows, left);
    };
    in_parallel(std::ssize(columns), check_columns, std::ssize(rows) * k);
  }

 private:
  void check_column(int64_t matrix, int64_t column, const std::vector<int64_t>& rows,
                    std::span<const double> left) const {
    std::vector<double> right;
    read_line(seen_.inputs[1], spec_.b.is_transposed,
              broadcast_index(matrix, batch_, spec_.b_batch), column, spec_.n, spec_.k, right);
    for (size_t i = 0; i < rows.size(); ++i) {
      const int64_t index = (matrix * spec_.m + rows[i]) * spec_.n + column;
      const int64_t transposed = (matrix * spec_.n + column) * spec_.m + rows[i];
      const int64_t stored = spec_.out.is_transposed ? transposed : index;
      const Estimate sum = dot(spec_, left.subspan(i * spec_.k, spec_.k), right);
      expect_near(spec_.out.is_transposed ? "transposed product" : "product", seen_.outputs[0],
                  stored, finished(sum, index, stored));
    }
  }

  /// Applies the epilogue to one element. `index` is its logical row-major index, and `stored` its
  /// index in the output as stored.
  Estimate finished(Estimate x, int64_t index, int64_t stored) const {
    size_t input = 2;
    const auto next_extra = [&] {
      const Array& extra = seen_.inputs.at(input++);
      return extra.number(broadcast_index(index, shape_, extra.shape()));
    };
    if (spec_.bias) x = plus(x, next_extra());
    x = activated(x, spec_.activation);
    if (spec_.residual == Residual::separate) x = plus(x, next_extra());
    if (spec_.residual == Residual::in_place) x = plus(x, seen_.inputs.at(input++).number(stored));
    if (!spec_.has_lambda) return x;
    const double factor = next_extra();
    return plus(rounded({x.value * factor, x.error * std::abs(factor)}), -next_extra());
  }

  const MatmulSpec& spec_;
  const Observed& seen_;
  Dims batch_;
  Dims shape_;
};

}  // namespace

void check_matmul(const MatmulSpec& spec, const Observed& seen) {
  const Array& out = seen.outputs[0];
  if (out.size() == 0) return;
  expect_written("product", out, 0, out.size());
  const Checker checker(spec, seen);
  const int64_t matrices = spec.batch().product();
  for (int64_t matrix = 0; matrix < matrices; ++matrix) checker.check_matrix(matrix);
}

}  // namespace lanewise::suite
