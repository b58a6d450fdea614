#pragma once

#include <bit>
#include <concepts>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "schema/value.h"

// How the C++ type of each op argument appears in C, Python and the command line.

namespace lanewise::schema {

enum class Kind : uint8_t {
  tensor,
  number,  ///< An integer or a float, which stays exact.
  integer,
  real,
  flag,
  axis,  ///< An integer, or `no_axis` for all the elements in row-major order.
  text,
  dtype,
  packed_weights,
  rope_table,
  formula,
  epilogue,
  /// Attention's functions, which only Python can pass: a list of a program and its arrays.
  score_mod,
  mask_mod,
};

/// How C and the command line spell Python's `axis=None`.
inline constexpr std::string_view no_axis = "none";

enum class Count : uint8_t {
  one,
  list,    ///< In a list of integers, a lone integer counts as a list of one.
  nested,  ///< A value, a list or a list of lists. The op tells them apart.
};

struct Type {
  Kind kind = Kind::tensor;
  DType dtype = f64;  ///< For an integer or a real, the type that it must fit.
  Count count = Count::one;
  bool takes_tensor = false;  ///< Whether a tensor may stand in its place.

  /// Packed weights count, since they are made of tensors.
  bool can_be_tensor() const {
    return takes_tensor || kind == Kind::tensor || kind == Kind::packed_weights;
  }
  bool is_mod() const { return kind == Kind::score_mod || kind == Kind::mask_mod; }
};

/// Each specialization has `type`, which describes T, and `from`, which converts a `Given` to T. If
/// fields of type T have defaults that users should see, it also has `to_value`.
template <class T>
struct Conversion;

template <class T>
T convert(const Given& given) {
  return Conversion<T>::from(given);
}

template <>
struct Conversion<Tensor> {
  static constexpr Type type{Kind::tensor};
  /// A missing argument becomes an undefined tensor, which is how ops take an omitted one.
  static Tensor from(const Given& given) {
    return given.value.is_given() ? given.held<Tensor>("a tensor") : Tensor();
  }
};

template <>
struct Conversion<Scalar> {
  static constexpr Type type{Kind::number};
  static Scalar from(const Given& given) { return given.number(); }
  static Value to_value(Scalar number) { return {number}; }
};

template <>
struct Conversion<bool> {
  static constexpr Type type{Kind::flag};
  static bool from(const Given& given) { return given.bits(boolean) != 0; }
  static Value to_value(bool flag) { return {flag}; }
};

template <std::integral T>
struct Conversion<T> {
  static constexpr Type type{Kind::integer, dtype_of<T>()};
  static T from(const Given& given) { return static_cast<T>(given.bits(type.dtype)); }
  static Value to_value(T number) { return {Scalar(number)}; }
};

template <std::floating_point T>
struct Conversion<T> {
  static constexpr Type type{Kind::real, dtype_of<T>()};
  static T from(const Given& given) {
    if constexpr (std::same_as<T, double>) return given.number().to_double();
    return std::bit_cast<float>(static_cast<uint32_t>(given.bits(f32)));
  }
  static Value to_value(T number) { return {Scalar(number)}; }
};

template <>
struct Conversion<std::string_view> {
  static constexpr Type type{Kind::text};
  static std::string_view from(const Given& given) { return given.held<std::string_view>("text"); }
  static Value to_value(std::string_view text) { return {text}; }
};

template <>
struct Conversion<DType> {
  static constexpr Type type{Kind::dtype};
  static DType from(const Given& given) {
    return parse_dtype(given.held<std::string_view>("the name of a dtype"));
  }
};

template <class T>
  requires std::is_enum_v<T>
struct Conversion<T> {
  static constexpr Type type{Kind::text};
  static T from(const Given& given) { return static_cast<T>(given.choice()); }
};

template <class T>
struct Conversion<std::optional<T>> {
  static constexpr Type type = Conversion<T>::type;
  static std::optional<T> from(const Given& given) {
    return given.value.is_given() ? std::optional(convert<T>(given)) : std::nullopt;
  }
};

template <class T>
struct Conversion<std::vector<T>> {
  static constexpr Type one = Conversion<T>::type;
  static constexpr Type type{one.kind, one.dtype, Count::list, one.takes_tensor};
  static std::vector<T> from(const Given& given) {
    std::vector<T> items;
    for (const Value& item : given.held<Value::List>("a list"))
      items.push_back(convert<T>(given.item(item)));
    return items;
  }
};

template <>
struct Conversion<Dims> {
  static constexpr Type type{Kind::integer, i64, Count::list};
  static Dims from(const Given& given) {
    if (given.get_if<Value::List>() != nullptr) return convert<std::vector<int64_t>>(given);
    return {convert<int64_t>(given)};
  }
};

}  // namespace lanewise::schema
