#include <lanewise/dsl/messages.h>

#include "base/fail.h"
#include "dsl/trace.h"
#include "ir/message.h"

namespace lanewise {
namespace {

using dsl::Trace;
using ir::Op;

/// Adds a message that the threads send whose condition holds.
void send(Trace& trace, ir::Id condition, ir::Message message, const std::vector<Operand>& values) {
  ir::Builder& b = trace.builder();
  std::vector<ir::Id> operands{condition};
  for (const Operand& value : values) {
    operands.push_back(trace.resolve(value));
    message.types.push_back(b.type_of(operands.back()));
  }
  if (const std::optional<std::string> problem = ir::problem_with(message)) trace.reject(*problem);
  message.origin = b.origin();
  std::vector<ir::Message>& messages = b.signature().messages;
  b.apply(Op::message, std::move(operands), {.bits = messages.size()});
  messages.push_back(std::move(message));
}

}  // namespace

void print(const Format& format, const std::vector<Operand>& values) {
  Trace& trace = Trace::at(format.where);
  send(trace, trace.resolve(true), {.format = std::string(format.text)}, values);
}

void assert_that(const Operand& condition, const Format& format,
                 const std::vector<Operand>& values) {
  Trace& trace = Trace::at(condition);
  ir::Builder& b = trace.builder();
  const ir::Id each = trace.resolve(condition);
  const ir::Type type = b.type_of(each);
  if (type.dtype != boolean) {
    trace.reject(fmt::format("assert_that needs a bool, but got {}", ir::to_string(type)));
  }
  ir::Id holds = b.slice(each, 0);
  for (int i = 1; i < type.width; ++i) holds = b.apply(Op::bit_and, {holds, b.slice(each, i)});
  send(trace, b.apply(Op::bit_not, {holds}),
       {.format = std::string(format.text), .is_assertion = true}, values);
}

}  // namespace lanewise
