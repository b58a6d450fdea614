// The operations whose results are the same on every device.

#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include "dsl/formulas.h"
#include "support/kernels.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

using V = const Vals&;
using N = const Numbers&;
using Formulas = std::vector<Formula>;

Whole whole(Real value) { return static_cast<Whole>(value); }
Whole whole_a(N n) { return whole_of(n.dtype, n.x); }
Whole whole_b(N n) { return whole_of(n.dtype, n.y); }
std::partial_ordering order(N n) { return compare(n.dtype, n.x, n.y); }
int count_in(N n, Bits count) { return static_cast<int>(count % bits_of(n.dtype)); }
bool bit(Bits bits, int position) { return (bits >> position & 1) != 0; }

/// Makes an integer bit by bit.
Bits from_each_bit(N n, const std::function<bool(int)>& is_set) {
  Bits result = 0;
  for (int i = 0; i < bits_of(n.dtype); ++i) result |= Bits{is_set(i)} << i;
  return result;
}

int count_bits(N n, const std::function<bool(int)>& counts) {
  int total = 0;
  for (int i = 0; i < bits_of(n.dtype); ++i) total += counts(i) ? 1 : 0;
  return total;
}

/// A float result as the device rounds it: the halves by way of f32.
Bits rounded(DType dtype, Real value) {
  return nearest(dtype, dtype == f64 ? value : value_of(f32, nearest(f32, value)));
}

Bits converted(N n, DType to) {
  if (to == boolean) return n.a != 0 ? 1 : 0;
  // By way of `Real`, a 64-bit integer might be rounded twice.
  if (is_float(to) && to != f64 && !is_float(n.dtype))
    return nearest(to, static_cast<float>(whole_a(n)));
  if (is_float(to)) return rounded(to, n.a);
  if (!is_float(n.dtype)) return whole_a(n);
  if (std::isnan(n.a)) return 0;
  const Whole limit = Whole{1} << (bits_of(to) - (is_signed_integer(to) ? 1 : 0));
  const Whole truncated = whole(std::clamp<Real>(n.a, -0x1p64, 0x1p64));
  return std::clamp(truncated, is_signed_integer(to) ? -limit : 0, limit - 1);
}

Bits extreme(N n, bool least) {
  if (std::isnan(n.a) || std::isnan(n.b)) return std::isnan(n.a) ? n.y : n.x;
  const bool a_is_less = std::is_lt(order(n)) || (std::is_eq(order(n)) && std::signbit(n.a));
  return a_is_less == least ? n.x : n.y;
}

Formulas of_any_dtype() {
  Formulas formulas{
      {"==", [](V v) { return v.a == v.b; }, [](N n) { return std::is_eq(order(n)); }},
      {"!=", [](V v) { return v.a != v.b; }, [](N n) { return std::is_neq(order(n)); }},
      {"select", [](V v) { return select(v.c == 0, v.a, v.b); },
       [](N n) { return n.c == 0 ? n.x : n.y; }},
      {"!", [](V v) { return !(v.a == 1); }, [](N n) { return n.a != 1; }},
  };
  for (const DType to : device_dtypes()) {
    formulas.push_back({"cast to " + std::string(name_of(to)), [=](V v) { return cast(v.a, to); },
                        [=](N n) { return converted(n, to); }});
  }
  return formulas;
}

Formulas of_numbers() {
  return {
      {"<", [](V v) { return v.a < v.b; }, [](N n) { return std::is_lt(order(n)); }},
      {"<=", [](V v) { return v.a <= v.b; }, [](N n) { return std::is_lteq(order(n)); }},
      {">", [](V v) { return v.a > v.b; }, [](N n) { return std::is_gt(order(n)); }},
      {">=", [](V v) { return v.a >= v.b; }, [](N n) { return std::is_gteq(order(n)); }},
      {"min", [](V v) { return min(v.a, v.b); }, [](N n) { return extreme(n, true); }},
      {"max", [](V v) { return max(v.a, v.b); }, [](N n) { return extreme(n, false); }},
      {"clamp", [](V v) { return cast(clamp(v.a, 2, 100), u8); },
       [](N n) { return whole(std::isnan(n.a) ? 2 : std::clamp(n.a, 2.L, 100.L)); }},
      {"is_nan", [](V v) { return is_nan(v.a); }, [](N n) { return std::isnan(n.a); }},
      {"bitcast", [](V v) { return bitcast(v.a, signed_of_size(size_of(v.a.dtype()))); },
       [](N n) { return n.x; }},
  };
}

Formulas of_bits() {
  return {
      {"&", [](V v) { return v.a & v.b; }, [](N n) { return n.x & n.y; }},
      {"|", [](V v) { return v.a | v.b; }, [](N n) { return n.x | n.y; }},
      {"^", [](V v) { return v.a ^ v.b; }, [](N n) { return n.x ^ n.y; }},
      {"~", [](V v) { return ~v.a; }, [](N n) { return ~n.x; }},
  };
}

Formulas of_integers() {
  // A field starts in the lower half and is at most half as wide as the integer.
  const auto field = [](N n) { return std::pair<int, int>(count_in(n, n.y) / 2, n.z % 4 + 1); };
  const auto first = [](V v) { return (v.b & (bits_of(v.b.dtype()) - 1)) >> 1; };
  return {
      {"+", [](V v) { return v.a + v.b; }, [](N n) { return n.x + n.y; }},
      {"-", [](V v) { return v.a - v.b; }, [](N n) { return n.x - n.y; }},
      {"*", [](V v) { return v.a * v.b; }, [](N n) { return n.x * n.y; }},
      {"/", [](V v) { return v.a / v.b; },
       [](N n) { return n.b == 0 ? 0 : whole_a(n) / whole_b(n); }},
      {"%", [](V v) { return v.a % v.b; },
       [](N n) { return n.b == 0 ? whole_a(n) : whole_a(n) % whole_b(n); }},
      {"neg", [](V v) { return -v.a; }, [](N n) { return -n.x; }},
      {"abs", [](V v) { return abs(v.a); }, [](N n) { return std::max(whole_a(n), -whole_a(n)); }},
      {"a + 1 > a", [](V v) { return v.a + 1 > v.a; },
       [](N n) { return whole_of(n.dtype, wrapped(n.dtype, n.x + 1)) > whole_a(n); }},
      {"ceil_div", [](V v) { return ceil_div(max(v.a, 0), 100); },
       [](N n) { return (std::max<Whole>(whole_a(n), 0) + 99) / 100; }},
      {"<<", [](V v) { return v.a << v.b; }, [](N n) { return n.x << count_in(n, n.y); }},
      {">>", [](V v) { return v.a >> cast(v.b, i8); },
       [](N n) { return whole_a(n) >> count_in(n, n.y); }},
      {"rotate_left", [](V v) { return rotate_left(v.a, v.b); },
       [](N n) { return from_each_bit(n, [&](int i) { return bit(n.x, count_in(n, i - n.y)); }); }},
      {"extract_bits", [=](V v) { return extract_bits(v.a, first(v), (v.c & 3) + 1); },
       [=](N n) {
         const std::pair<int, int> at = field(n);
         return from_each_bit(n, [&](int i) {
           const bool is_copied = i < at.second || is_signed_integer(n.dtype);
           return is_copied && bit(n.x, at.first + std::min(i, at.second - 1));
         });
       }},
      {"insert_bits", [=](V v) { return insert_bits(v.a, ~v.a, first(v), (v.c & 3) + 1); },
       [=](N n) {
         const std::pair<int, int> at = field(n);
         return from_each_bit(n, [&](int i) {
           return i >= at.first && i < at.first + at.second ? !bit(n.x, i - at.first) : bit(n.x, i);
         });
       }},
  };
}

/// Folding rewrites these, though one operand is unknown.
Formulas with_constants() {
  return {
      {"a / 8", [](V v) { return v.a / 8; }, [](N n) { return whole_a(n) / 8; }},
      {"a % 8", [](V v) { return v.a % 8; }, [](N n) { return whole_a(n) % 8; }},
      {"~0 / a", [](V v) { return ~(v.a & 0) / v.a; },
       [](N n) {
         return n.x == 0 ? 0 : whole_of(n.dtype, wrapped(n.dtype, ~Bits{0})) / whole_a(n);
       }},
      {"~1 % a", [](V v) { return ~((v.a & 0) | 1) % v.a; },
       [](N n) {
         const Whole dividend = whole_of(n.dtype, wrapped(n.dtype, ~Bits{1}));
         return n.x == 0 ? dividend : dividend % whole_a(n);
       }},
      {"a / 0 + b % 0", [](V v) { return v.a / 0 + v.b % 0; }, [](N n) { return n.y; }},
      {"(a & 127) / 4", [](V v) { return (v.a & 127) / 4; }, [](N n) { return n.x % 128 / 4; }},
      {"a << 65", [](V v) { return v.a << 65; }, [](N n) { return n.x * 2; }},
      {"sums", [](V v) { return (v.a + 100) * 3 - (7 + v.b) - 120 + (v.c - 1); },
       [](N n) { return 3 * n.x - n.y + n.z + 172; }},
      {"neutral", [](V v) { return ((v.a * 1 + 0) | 0) ^ (v.b & 0) ^ (v.c % 1) ^ ~~v.c; },
       [](N n) { return n.x ^ n.z; }},
  };
}

Formulas of_words() {
  __extension__ using Wide = unsigned __int128;
  return {
      {"mul_high", [](V v) { return mul_high(v.a, v.b); },
       [](N n) { return Wide(whole_a(n)) * Wide(whole_b(n)) >> bits_of(n.dtype); }},
      {"popcount", [](V v) { return popcount(v.a); },
       [](N n) { return count_bits(n, [&](int i) { return bit(n.x, i); }); }},
      {"leading_zeros", [](V v) { return leading_zeros(v.a); },
       [](N n) { return count_bits(n, [&](int i) { return n.x >> i == 0; }); }},
      {"trailing_zeros", [](V v) { return trailing_zeros(v.a); },
       [](N n) { return count_bits(n, [&](int i) { return n.x << (63 - i) == 0; }); }},
      {"reverse_bits", [](V v) { return reverse_bits(v.a); },
       [](N n) { return from_each_bit(n, [&](int i) { return bit(n.x, count_in(n, ~i)); }); }},
  };
}

Formula of_u32() {
  return {"byte_permute", [](V v) { return byte_permute(v.a, v.b, v.c); },
          [](N n) {
            return from_each_bit(n, [&](int i) {
              return bit(n.y << 32 | n.x, static_cast<int>(n.z >> (i / 8 * 4) & 7) * 8 + i % 8);
            });
          }};
}

/// Computes in the host's double for f64, and in its float for the rest.
template <class Function>
std::function<Bits(N)> in_floats(Function function) {
  return [=](N n) {
    const auto in = [&]<class T>(T /*type*/) -> Real { return function(T(n.a), T(n.b), T(n.c)); };
    return nearest(n.dtype, n.dtype == f64 ? in(0.0) : in(0.F));
  };
}

Formulas of_floats() {
  const auto of_one = [](Real (*function)(Real)) {
    return [=](N n) { return nearest(n.dtype, function(n.a)); };
  };
  const auto product = in_floats([](auto a, auto b, auto) { return a * b; });
  const auto root = in_floats([](auto a, auto, auto) { return std::sqrt(a); });
  // Computes `second` with the rounded result of `first` in place of a.
  const auto then = [](const std::function<Bits(N)>& first, const std::function<Bits(N)>& second) {
    return [=](Numbers n) {
      n.a = value_of(n.dtype, first(n));
      return second(n);
    };
  };
  return {
      {"+", [](V v) { return v.a + v.b; }, in_floats([](auto a, auto b, auto) { return a + b; })},
      {"-", [](V v) { return v.a - v.b; }, in_floats([](auto a, auto b, auto) { return a - b; })},
      {"*", [](V v) { return v.a * v.b; }, product},
      {"/", [](V v) { return v.a / v.b; }, in_floats([](auto a, auto b, auto) { return a / b; })},
      {"a + 0", [](V v) { return v.a + 0; }, of_one([](Real a) { return a + 0; })},
      {"a * 0", [](V v) { return v.a * 0; }, of_one([](Real a) { return a * 0; })},
      {"fma", [](V v) { return fma(v.a, v.b, v.c); },
       in_floats([](auto a, auto b, auto c) { return std::fma(a, b, c); })},
      {"a * b - 1, unfused", [](V v) { return v.a * v.b - 1; },
       then(product, in_floats([](auto a, auto, auto) { return a - 1; }))},
      {"sqrt", [](V v) { return sqrt(v.a); }, root},
      {"rsqrt", [](V v) { return rsqrt(v.a); },
       then(root, in_floats([](auto a, auto, auto) { return 1 / a; }))},
      {"neg", [](V v) { return -v.a; }, of_one([](Real a) { return -a; })},
      {"abs", [](V v) { return abs(v.a); }, of_one(fabsl)},
      {"floor", [](V v) { return floor(v.a); }, of_one(floorl)},
      {"ceil", [](V v) { return ceil(v.a); }, of_one(ceill)},
      {"trunc", [](V v) { return trunc(v.a); }, of_one(truncl)},
      {"round", [](V v) { return round(v.a); }, of_one(rintl)},
  };
}

class Arithmetic : public testing::TestWithParam<DType> {};

TEST_P(Arithmetic, MeansWhatTheHeaderSays) {
  const DType dtype = GetParam();
  if (device_dtypes({dtype}).empty()) GTEST_SKIP() << "the device lacks this dtype";
  if ((dtype == f32 || dtype == bf16) && flushes_denormals())
    GTEST_SKIP() << "the device flushes denormals";
  Formulas formulas = of_any_dtype();
  const auto add_if = [&](bool applies, const Formulas& more) {
    if (applies) formulas.insert(formulas.end(), more.begin(), more.end());
  };
  add_if(dtype != boolean, of_numbers());
  add_if(!is_float(dtype), of_bits());
  add_if(is_integer(dtype), of_integers());
  add_if(is_integer(dtype), with_constants());
  add_if(is_integer(dtype) && size_of(dtype) >= 4, of_words());
  add_if(dtype == u32, {of_u32()});
  add_if(is_float(dtype), of_floats());
  check_formulas(dtype, formulas);
}

INSTANTIATE_TEST_SUITE_P(Of, Arithmetic, testing::ValuesIn(all_dtypes),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace lanewise
