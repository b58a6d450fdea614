#include "cli/preview.h"

#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "base/fail.h"
#include "base/join.h"

namespace lanewise::cli {
namespace {

constexpr int64_t edge_columns = 5;
constexpr int64_t edge_rows = 3;

/// The indices to show out of `count`: `edge` at each end, and an empty entry for those between.
std::vector<std::optional<int64_t>> shown_indices(int64_t count, int64_t edge) {
  std::vector<std::optional<int64_t>> indices;
  for (int64_t i = 0; i < count; ++i) {
    if (i == edge && count > 2 * edge + 1) {
      indices.emplace_back();
      i = count - edge;
    }
    indices.emplace_back(i);
  }
  return indices;
}

std::string element_text(DType dtype, std::span<const std::byte> elements, int64_t index) {
  uint64_t bits = 0;
  std::memcpy(&bits, elements.data() + index * size_of(dtype), size_of(dtype));
  if (dtype == boolean) return bits != 0 ? "true" : "false";
  const Scalar value = Scalar::from_bits(dtype, bits);
  if (!is_float(dtype) || dtype == f64) return value.to_string();
  return fmt::format("{}", static_cast<float>(value.to_double()));
}

/// As in "[1, 0, :]".
std::string row_label(const Dims& shape, int64_t row) {
  std::string label = ":]";
  for (int axis = shape.size() - 2; axis >= 0; --axis) {
    label = fmt::format("{}, {}", row % shape[axis], label);
    row /= shape[axis];
  }
  return "[" + label;
}

}  // namespace

std::string preview(std::string_view name, const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  const Dims& shape = tensor.shape();
  if (tensor.size() == 0) return fmt::format("{} ({} {}): []\n", name, dtype, shape);

  const Mapping<const std::byte> elements = tensor.read<std::byte>();
  if (shape.empty()) {
    return fmt::format("{} ({}): {}\n", name, dtype, element_text(dtype, elements.span(), 0));
  }

  const auto row_text = [&](int64_t row) {
    return join(shown_indices(shape.back(), edge_columns), ", ", [&](std::optional<int64_t> i) {
      return i ? element_text(dtype, elements.span(), row * shape.back() + *i) : "...";
    });
  };
  if (shape.size() == 1) return fmt::format("{} ({} {}): [{}]\n", name, dtype, shape, row_text(0));

  std::string text = fmt::format("{} ({} {}):\n", name, dtype, shape);
  for (const std::optional<int64_t> row : shown_indices(tensor.size() / shape.back(), edge_rows)) {
    text += row ? fmt::format("  {} = [{}]\n", row_label(shape, *row), row_text(*row)) : "  ...\n";
  }
  return text;
}

}  // namespace lanewise::cli
