#include "codegen/c_family/inline_ptx.h"

#include "base/fail.h"
#include "base/join.h"

namespace lanewise::codegen {

std::string InlinePtx::add(std::vector<std::string>& list, const std::string& constraint,
                           const std::string& expression) {
  list.push_back(fmt::format("\"{}\"({})", constraint, expression));
  return fmt::format("%{}", outputs_.size() + inputs_.size() - 1);
}

std::string InlinePtx::add_elements(std::vector<std::string>& list, const std::string& mode,
                                    const CValue& value) {
  const std::string constraint = mode + (value.type.dtype == f32 ? "f" : "r");
  std::vector<std::string> names;
  for (int i = 0; i < value.type.width; ++i) {
    names.push_back(
        add(list, constraint,
            value.type.width == 1 ? value.text : fmt::format("{}.{}", value.text, "xyzw"[i])));
  }
  return fmt::format("{{{}}}", join(names, ", "));
}

std::string InlinePtx::output(const CValue& value) { return add_elements(outputs_, "=", value); }
std::string InlinePtx::input(const CValue& value) { return add_elements(inputs_, "", value); }
std::string InlinePtx::updated(const std::string& variable) {
  return add(outputs_, "+f", variable);
}

std::string InlinePtx::input(char constraint, const std::string& expression) {
  return add(inputs_, std::string(1, constraint), expression);
}

std::string InlinePtx::shared(const CAddress& address) {
  return input('r', fmt::format("u32(__cvta_generic_to_shared({}))", address.pointer));
}

std::string InlinePtx::global(const CAddress& address) {
  return input('l', fmt::format("__cvta_generic_to_global({})", address.pointer));
}

std::string InlinePtx::text(const std::string& code, const char* clobbers) const {
  return fmt::format("asm volatile(\"{}\" : {} : {}{})", code, join(outputs_, ", "),
                     join(inputs_, ", "), clobbers);
}

std::string InlinePtx::statement(const std::string& code) const {
  return text(code, " : \"memory\"");
}
std::string InlinePtx::calculation(const std::string& code) const { return text(code, ""); }

}  // namespace lanewise::codegen
