#include "bindings/specialization.h"

#include <cstdint>
#include <span>
#include <variant>

#include <lanewise/ir/attributes.h>

#include "runtime/layout.h"

namespace lanewise::python {
namespace {

enum class Category : uint8_t { none, number, array, other };

struct Facts {
  Category category = Category::none;
  uint8_t dtype = 0;
  uint8_t rank = 0;
  uint8_t layout = 0;
  bool is_aligned = false;
  bool is_large = false;
  uint8_t same_as = 0;  ///< One more than the position of the argument that stands for this one.
};

/// The tile layer gives an aligned matrix to TMA, and takes the rows of a contiguous one to end on
/// a multiple of 16 bytes, which a single row need not.
bool counts_as_aligned(const Tensor& tensor, bool is_contiguous) {
  if (tensor.rank() < 2) return runtime::row_alignment(tensor) == runtime::widest_alignment;
  const int64_t row_bytes = tensor.shape().back() * size_of(tensor.dtype());
  return runtime::fits_boxes(tensor) &&
         (!is_contiguous || row_bytes % runtime::widest_alignment == 0);
}

Facts facts_of(const Tensor& tensor) {
  const bool is_contiguous = tensor.size() == 0 || tensor.is_contiguous();
  const bool has_rows = is_contiguous || tensor.strides().back() == 1 || tensor.shape().back() == 1;
  const Layout layout =
      is_contiguous ? Layout::contiguous : (has_rows ? Layout::rows : Layout::strided);
  return {Category::array,
          static_cast<uint8_t>(tensor.dtype()),
          static_cast<uint8_t>(tensor.rank()),
          static_cast<uint8_t>(layout),
          has_rows && counts_as_aligned(tensor, is_contiguous),
          !runtime::fits_32_bit_index(tensor)};
}

DType dtype_that_holds(Scalar number) {
  if (number.is_float()) return f64;
  if (number.bits_as(i32)) return i32;
  return number.bits_as(i64) ? i64 : u64;
}

Facts facts_of(const schema::Value& value, char role) {
  if (const auto* tensor = std::get_if<Tensor>(&value.held)) return facts_of(*tensor);
  const auto* number = std::get_if<Scalar>(&value.held);
  if (number == nullptr && !std::holds_alternative<bool>(value.held)) return {Category::other};
  const DType dtype = number != nullptr ? dtype_that_holds(*number) : boolean;
  return {Category::number, static_cast<uint8_t>(role == 'f' ? f64 : dtype)};
}

bool is_same_array(const Tensor* a, const Tensor* b) {
  return a != nullptr && b != nullptr && a->size() > 0 && a->dtype() == b->dtype() &&
         runtime::is_same_view(*a, *b);
}

}  // namespace

Specialization::Specialization(CallArguments& given, const nb::dict& keywords,
                               std::string_view roles) {
  const std::span<const schema::Value> values = given.values();
  std::vector<Facts> facts(roles.size());
  std::vector<const Tensor*> arrays(roles.size());
  std::vector<size_t> positions;
  positions.reserve(values.size());
  size_t position = 0;
  for (const auto [name, object] : keywords) {
    if (!object.is_none()) {
      const schema::Value& value = values[positions.size()];
      const char role = roles.at(position);
      facts[position] = facts_of(value, role);
      if (role == 'r' || role == 'w') arrays[position] = std::get_if<Tensor>(&value.held);
      positions.push_back(position);
    }
    ++position;
  }
  // A written array stands for its repeats, since those may be read-only views of it.
  for (const size_t written : positions) {
    if (roles[written] != 'w' || facts[written].same_as != 0) continue;
    for (const size_t other : positions) {
      if (other != written && is_same_array(arrays[written], arrays[other]))
        facts[other].same_as = static_cast<uint8_t>(written + 1);
    }
  }
  for (const size_t each : positions) is_repeated.push_back(facts[each].same_as != 0);
  key = nb::bytes(facts.data(), facts.size() * sizeof(Facts));
}

}  // namespace lanewise::python
