#pragma once

#include <string_view>
#include <vector>

#include "bindings/arguments.h"

namespace lanewise::python {

/// What a `@lw.jit` kernel is specialized on. lanewise/_jit/parameters.py decodes it.
struct Specialization {
  /// `roles` has a letter for each of `keywords`: 'r' for an array that is only read, 'w' for one
  /// that may be written, and another for a number.
  Specialization(CallArguments& given, const nb::dict& keywords, std::string_view roles);

  nb::bytes key;
  /// For each of `given`'s values, whether another argument is the same array, and is
  /// written. The kernel then has only that parameter.
  std::vector<bool> is_repeated;
};

}  // namespace lanewise::python
