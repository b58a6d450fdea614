#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>

#include <lanewise/base/half.h>

namespace [[gnu::visibility("default")]] lanewise {

/// The type of a tensor's elements or of a value in a kernel. A boolean is stored in one byte.
enum class DType : uint8_t { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 };
using enum DType;

inline constexpr std::array all_dtypes{boolean, i8,  i16, i32,  i64, u8, u16,
                                       u32,     u64, f16, bf16, f32, f64};

constexpr bool is_float(DType dtype) { return dtype >= f16 && dtype <= f64; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= i8 && dtype <= i64; }
constexpr bool is_unsigned_integer(DType dtype) { return dtype >= u8 && dtype <= u64; }
constexpr bool is_integer(DType dtype) { return dtype >= i8 && dtype <= u64; }

/// The size of one element in bytes.
constexpr int size_of(DType dtype) {
  constexpr std::array sizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<size_t>(dtype)];
}

constexpr int bits_of(DType dtype) { return 8 * size_of(dtype); }

/// The unsigned integer type of 1, 2, 4 or 8 bytes.
constexpr DType unsigned_of_size(int bytes) {
  if (bytes <= 2) return bytes == 1 ? u8 : u16;
  return bytes == 4 ? u32 : u64;
}

/// The signed integer type of 1, 2, 4 or 8 bytes.
constexpr DType signed_of_size(int bytes) {
  if (bytes <= 2) return bytes == 1 ? i8 : i16;
  return bytes == 4 ? i32 : i64;
}

/// "bool", "i32", "bf16" and so on.
std::string_view name_of(DType dtype);

/// The inverse of `name_of`. NumPy's names, such as "float32", work too. Throws on any other.
DType parse_dtype(std::string_view name);

/// The C++ types that can be a tensor's elements.
template <class T>
concept Element = std::integral<T> || std::same_as<T, float> || std::same_as<T, double> ||
                  std::same_as<T, Half> || std::same_as<T, BFloat16>;

template <Element T>
constexpr DType dtype_of() {
  if constexpr (std::same_as<T, bool>) return boolean;
  if constexpr (std::signed_integral<T>) return signed_of_size(sizeof(T));
  if constexpr (std::unsigned_integral<T>) return unsigned_of_size(sizeof(T));
  if constexpr (std::same_as<T, Half>) return f16;
  if constexpr (std::same_as<T, BFloat16>) return bf16;
  return sizeof(T) == 4 ? f32 : f64;
}

}  // namespace lanewise
