#include "support/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lanewise {
namespace {

struct FloatLayout {
  int fraction;
  int bias;

  Bits infinity() const { return static_cast<Bits>(2 * bias + 1) << fraction; }
  int exponent_of(Real value) const { return std::max(std::ilogb(value), 1 - bias); }
};

FloatLayout layout_of(DType dtype) {
  if (dtype == f16) return {10, 15};
  if (dtype == bf16) return {7, 127};
  return dtype == f32 ? FloatLayout{23, 127} : FloatLayout{52, 1023};
}

Bits top_bit(DType dtype) { return Bits{1} << (bits_of(dtype) - 1); }

}  // namespace

Real value_of(DType dtype, Bits bits) {
  if (!is_float(dtype)) return static_cast<Real>(whole_of(dtype, bits));
  const bool is_negative = (bits & top_bit(dtype)) != 0;
  const FloatLayout layout = layout_of(dtype);
  const Bits rest = bits & ~top_bit(dtype);
  const int exponent = std::max(static_cast<int>(rest >> layout.fraction), 1);
  const Bits significand = rest - (static_cast<Bits>(exponent - 1) << layout.fraction);
  Real size = std::ldexp(static_cast<Real>(significand), exponent - layout.bias - layout.fraction);
  if (rest >= layout.infinity()) size = rest == layout.infinity() ? INFINITY : NAN;
  return is_negative ? -size : size;
}

Whole whole_of(DType dtype, Bits bits) {
  const bool borrows = is_signed_integer(dtype) && (bits & top_bit(dtype)) != 0;
  return Whole{bits} - (borrows ? Whole{1} << bits_of(dtype) : 0);
}

std::partial_ordering compare(DType dtype, Bits a, Bits b) {
  if (is_float(dtype)) return value_of(dtype, a) <=> value_of(dtype, b);
  return whole_of(dtype, a) <=> whole_of(dtype, b);
}

Bits nearest(DType dtype, Real value) {
  const FloatLayout layout = layout_of(dtype);
  if (std::isnan(value)) return top_bit(dtype) - 1;
  const Bits sign = std::signbit(value) ? top_bit(dtype) : 0;
  const int exponent = layout.exponent_of(value);
  if (exponent > layout.bias) return sign | layout.infinity();
  const auto steps = static_cast<Bits>(std::rint(std::fabs(value) / spacing_at(dtype, value)));
  return sign | ((static_cast<Bits>(exponent + layout.bias - 1) << layout.fraction) + steps);
}

Bits wrapped(DType dtype, Bits bits) {
  return dtype == boolean ? bits & 1 : bits & (2 * top_bit(dtype) - 1);
}

Real spacing_at(DType dtype, Real value) {
  const FloatLayout layout = layout_of(dtype);
  return std::ldexp(1.L, layout.exponent_of(value) - layout.fraction);
}

bool is_same_number(DType dtype, Bits a, Bits b) {
  return a == b || (std::isnan(value_of(dtype, a)) && std::isnan(value_of(dtype, b)));
}

std::vector<Bits> edge_values(DType dtype) {
  if (dtype == boolean) return {0, 1};
  const Bits top = top_bit(dtype);
  std::vector<Bits> sizes;
  if (is_float(dtype)) {
    const Bits infinity = layout_of(dtype).infinity();
    const Bits least_normal = Bits{1} << layout_of(dtype).fraction;
    sizes = {0, 1, least_normal - 1, least_normal, nearest(dtype, 1) + 1, infinity - 1, infinity};
    sizes.push_back(top - 1);
    // 1 + 2^-8 and 1 + 2^-11 are ties in bf16 and f16; a hair above, they tell one rounding from
    // two.
    for (const Real value :
         {0.1L, 0.5L, 1.L, 1.5L, 2.5L, 0x1.01p0L, 0x1.0020000001p0L, 128.L, 255.9L, 32768.L,
          65519.L, 65520.L, 0x1p31L, 0x1p32L, 0x1p63L, 0x1p64L}) {
      sizes.push_back(nearest(dtype, value));
    }
  } else {
    const auto width = static_cast<Bits>(bits_of(dtype));
    sizes = {0, 1, 2, 7, width - 1, width, 100, 2049, 0x1000001, 0x1010001, top - 1, top};
    sizes.insert(sizes.end(), {0x0123456789abcdef, 0x1000001000000001});
  }
  std::vector<Bits> edges;
  for (const Bits size : sizes) {
    edges.push_back(wrapped(dtype, size));
    edges.push_back(wrapped(dtype, is_float(dtype) ? size | top : -size));
  }
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

std::vector<DType> device_dtypes(std::vector<DType> dtypes) {
  if (!Device::open_default().target().has_f64) std::erase(dtypes, f64);
  return dtypes;
}

Tensor upload_bits(DType dtype, const std::vector<Bits>& elements, const Device& device) {
  const size_t size = size_of(dtype);
  std::vector<std::byte> bytes(elements.size() * size);
  for (size_t i = 0; i < elements.size(); ++i) std::memcpy(&bytes[i * size], &elements[i], size);
  return Tensor::from_bytes(device, dtype, {static_cast<int64_t>(elements.size())}, bytes);
}

std::vector<Bits> download_bits(const Tensor& tensor) {
  const size_t size = size_of(tensor.dtype());
  const Mapping<const std::byte> bytes = tensor.read<std::byte>();
  std::vector<Bits> elements(tensor.size());
  for (size_t i = 0; i < elements.size(); ++i) std::memcpy(&elements[i], &bytes[i * size], size);
  return elements;
}

}  // namespace lanewise
