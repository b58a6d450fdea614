#pragma once

#include <string>

#include <lanewise/ir/target.h>

#include "ir/function.h"

namespace lanewise::codegen {

struct Source {
  std::string text;
  std::string entry;  ///< The name of the kernel's function.
  /// On a CPU, the memory that a group needs for values that live across its barriers.
  int saved_bytes = 0;
};

/// The source of a lowered function in the target's language.
Source emit(const ir::Function& lowered, const Target& target);

std::string entry_name(const ir::Signature& signature);

}  // namespace lanewise::codegen
