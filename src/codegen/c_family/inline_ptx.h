#pragma once

#include <string>
#include <vector>

#include "codegen/c_family/dialect.h"

namespace lanewise::codegen {

/// An `asm` statement. Each operand gives the text by which the code names it, and all outputs must
/// come before the first input.
class InlinePtx {
 public:
  /// A scalar or a short vector of 32-bit elements, as a list in braces.
  std::string output(const CValue& value);
  std::string input(const CValue& value);
  /// An f32 variable that is read and written.
  std::string updated(const std::string& variable);
  std::string input(char constraint, const std::string& expression);
  /// As an offset into shared memory.
  std::string shared(const CAddress& address);
  std::string global(const CAddress& address);

  /// A statement that may touch any memory.
  std::string statement(const std::string& code) const;
  /// One that changes no memory, and depends on none.
  std::string calculation(const std::string& code) const;

 private:
  std::string add(std::vector<std::string>& list, const std::string& constraint,
                  const std::string& expression);
  std::string add_elements(std::vector<std::string>& list, const std::string& mode,
                           const CValue& value);
  std::string text(const std::string& code, const char* clobbers) const;

  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
};

}  // namespace lanewise::codegen
