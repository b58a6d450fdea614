#include <lanewise/dsl/arithmetic.h>
#include <lanewise/dsl/control.h>

#include "base/fail.h"
#include "dsl/regions.h"
#include "dsl/trace.h"

namespace lanewise {

using dsl::Trace;
using ir::Op;

Branch when(const Operand& condition, const Block& body) {
  const Val statement = dsl::open_when(condition);
  body();
  dsl::close_branch();
  return Branch(statement);
}

void Branch::otherwise(const Block& body, SourceLocation where) && {
  dsl::open_otherwise(statement_, where);
  body();
  dsl::close_branch();
}

Range::Range(const Operand& start, const Operand& stop, const Operand& step, int unroll)
    : start_(start), stop_(stop), step_(step), unroll_(unroll) {}

Range::~Range() {
  if (counter_ && Trace::current() != nullptr) Trace::current()->note_abandoned(*counter_);
}

Range::Iterator Range::begin() {
  Trace& trace = Trace::at(stop_);
  if (unroll_ < 0) trace.reject(fmt::format("a loop cannot be unrolled {} times", unroll_));
  std::vector<ir::Id> bounds = trace.unify({&start_, &stop_, &step_});
  const ir::Type type = trace.builder().type_of(bounds[0]);
  const ir::Id loop =
      trace.builder().open({Op::range, type, std::move(bounds), {.unroll = unroll_}});
  counter_.emplace(trace.wrap(loop));
  return {*this};
}

void Range::close() {
  counter_.reset();
  Trace::at(stop_).close();
}

Range range(const Operand& stop) { return {0, stop, 1}; }

Range range(const Operand& start, const Operand& stop, const Operand& step) {
  return {start, stop, step};
}

void loop(const Block& body, SourceLocation where) {
  const Val statement = dsl::open_loop(where);
  body();
  dsl::close_loop(statement, where);
}

void loop_while(const std::function<Val()>& condition, const Block& body, SourceLocation where) {
  const auto test_and_run = [&] {
    break_if({!Operand(condition(), where), where});
    body();
  };
  loop(test_and_run, where);
}

void break_if(const Operand& condition) {
  Trace& trace = Trace::at(condition);
  trace.builder().apply(Op::break_if, {trace.resolve(condition)});
}

void return_if(const Operand& condition) {
  Trace& trace = Trace::at(condition);
  trace.builder().apply(Op::return_if, {trace.resolve(condition)});
}

}  // namespace lanewise
