#include "base/fail.h"

#include <fmt/format.h>

namespace lanewise {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

}  // namespace lanewise

fmt::format_context::iterator fmt::formatter<lanewise::DType>::format(
    lanewise::DType dtype, format_context& context) const {
  return formatter<string_view>::format(name_of(dtype), context);
}

fmt::format_context::iterator fmt::formatter<lanewise::Dims>::format(
    const lanewise::Dims& dims, format_context& context) const {
  return formatter<string_view>::format(dims.to_string(), context);
}

fmt::format_context::iterator fmt::formatter<lanewise::Scalar>::format(
    const lanewise::Scalar& scalar, format_context& context) const {
  return formatter<string_view>::format(scalar.to_string(), context);
}
