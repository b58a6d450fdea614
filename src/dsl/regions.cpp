#include "dsl/regions.h"

#include "dsl/trace.h"

namespace lanewise::dsl {

using ir::Op;

Val open_when(const Operand& condition) {
  Trace& trace = Trace::at(condition);
  return trace.wrap(trace.builder().open({Op::when, {}, {trace.resolve(condition)}}));
}

void open_otherwise(const Val& when, SourceLocation where) {
  Trace& trace = Trace::at(where);
  trace.builder().open_otherwise(trace.unwrap(when));
}

void close_branch() { Trace::at(SourceLocation{}).close(); }

Val open_loop(SourceLocation where) {
  Trace& trace = Trace::at(where);
  return trace.wrap(trace.builder().open({Op::loop}));
}

void close_loop(const Val& loop, SourceLocation where) {
  Trace& trace = Trace::at(SourceLocation{});
  trace.close();
  const ir::Id statement = trace.unwrap(loop);
  const ir::Function& function = trace.builder().function();
  if (!ir::breaks_within(function, function[statement].regions[0]) &&
      !ir::contains_op(function, statement, Op::return_if)) {
    Trace::at(where).reject("this loop has no break_if() or return_if(), and would never end");
  }
}

void check_innermost(const Val& statement) {
  Trace& trace = Trace::at(SourceLocation{});
  const std::vector<ir::Id> open = trace.builder().open_nodes();
  if (open.empty() || !trace.is_node(statement, open.back())) {
    trace.reject("a branch or loop ends before one within it has; was that left with `break`?");
  }
}

}  // namespace lanewise::dsl
