#include <lanewise/base/dtype.h>

#include "base/fail.h"
#include "base/join.h"

namespace lanewise {
namespace {

struct Names {
  std::string_view ours;
  std::string_view numpy;
};

constexpr std::array<Names, all_dtypes.size()> names{{
    {"bool", "bool"},
    {"i8", "int8"},
    {"i16", "int16"},
    {"i32", "int32"},
    {"i64", "int64"},
    {"u8", "uint8"},
    {"u16", "uint16"},
    {"u32", "uint32"},
    {"u64", "uint64"},
    {"f16", "float16"},
    {"bf16", "bfloat16"},
    {"f32", "float32"},
    {"f64", "float64"},
}};

}  // namespace

std::string_view name_of(DType dtype) { return names.at(static_cast<size_t>(dtype)).ours; }

DType parse_dtype(std::string_view name) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (name == names[i].ours || name == names[i].numpy) return all_dtypes[i];
  }
  refuse("'{}' is not a dtype; the dtypes are {}", name, join(all_dtypes, ", ", name_of));
}

}  // namespace lanewise
