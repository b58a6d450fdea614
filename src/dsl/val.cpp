#include <lanewise/dsl/arithmetic.h>
#include <lanewise/dsl/val.h>

#include "base/fail.h"
#include "dsl/trace.h"

namespace lanewise {
namespace {

using dsl::Trace;

Val make_constant(DType dtype, Scalar number, SourceLocation where) {
  Trace& trace = Trace::at(where);
  const std::optional<uint64_t> bits = number.bits_as(dtype);
  if (!bits) trace.reject(fmt::format("the number {} does not fit {}", number, dtype));
  return trace.wrap(trace.builder().constant({dtype, 1}, *bits));
}

Val apply_to(ir::Op op, const Val& value, SourceLocation where) {
  Trace& trace = Trace::at(where);
  return trace.wrap(trace.builder().apply(op, {trace.unwrap(value)}));
}

Var& update(Var& variable, Val (*op)(const Operand&, const Operand&), const Operand& value) {
  return variable = Operand(op({variable, value.where()}, value), value.where());
}

}  // namespace

Val::Val(DType dtype, Scalar number, SourceLocation where)
    : Val(make_constant(dtype, number, where)) {}

Val Val::element(int index, SourceLocation where) const {
  Trace& trace = Trace::at(where);
  return trace.wrap(trace.builder().swizzle(trace.unwrap(*this), {index}));
}

Operand::Operand(const Var& variable, SourceLocation where) : Operand(variable.get(where), where) {}

Var::Var(const Val& first, SourceLocation where) : slot_(apply_to(ir::Op::var, first, where)) {}

Val Var::get(SourceLocation where) const { return apply_to(ir::Op::read, slot_, where); }

Var& Var::operator=(const Operand& value) {
  Trace& trace = Trace::at(value);
  const ir::Id resolved = trace.resolve(value, {dtype(), width()});
  trace.builder().apply(ir::Op::write, {trace.unwrap(slot_), resolved});
  return *this;
}

Var& Var::operator+=(const Operand& value) { return update(*this, operator+, value); }
Var& Var::operator-=(const Operand& value) { return update(*this, operator-, value); }
Var& Var::operator*=(const Operand& value) { return update(*this, operator*, value); }
Var& Var::operator/=(const Operand& value) { return update(*this, operator/, value); }
Var& Var::operator%=(const Operand& value) { return update(*this, operator%, value); }
Var& Var::operator&=(const Operand& value) { return update(*this, operator&, value); }
Var& Var::operator|=(const Operand& value) { return update(*this, operator|, value); }
Var& Var::operator^=(const Operand& value) { return update(*this, operator^, value); }
Var& Var::operator<<=(const Operand& value) { return update(*this, operator<<, value); }
Var& Var::operator>>=(const Operand& value) { return update(*this, operator>>, value); }

CalledFrom::CalledFrom(SourceLocation caller)
    : trace_(Trace::at(caller)), outer_(trace_.enter_part()) {}

CalledFrom::~CalledFrom() { trace_.leave_part(outer_); }

}  // namespace lanewise
