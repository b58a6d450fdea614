// A thread that exits from a nested region sets a flag instead, and what follows each statement
// that it would have left runs under the condition that the flag is clear.

#include "ir/passes/passes.h"
#include "ir/rewriter.h"

namespace lanewise::ir {
namespace {

class FlattenExits : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  enum class Place : uint8_t { top, loop_body, branch };

  /// The flags that the statement being copied sets when a thread exits.
  struct Flags {
    Id returned = no_id;
    Id left = no_id;  ///< Set by either kind of exit, for the innermost branch.
  };

  void copy_region(std::span<const Id> region) override {
    const Place place = next_place_;
    int guards = 0;
    for (size_t i = 0; i < region.size(); ++i) {
      const Id exits = copy_and_test(region[i], place);
      if (exits == no_id) continue;
      if (place == Place::loop_body) {
        builder().apply(Op::break_if, {exits});
      } else if (i + 1 < region.size()) {
        builder().open({Op::when, {}, {builder().apply(Op::bit_not, {exits})}});
        ++guards;
      }
    }
    for (int i = 0; i < guards; ++i) builder().close();
    next_place_ = place;
  }

  /// Copies a node, and gives the condition under which a thread must then leave the region.
  Id copy_and_test(Id old, Place place) {
    const Node& node = source()[old];
    builder().set_origin(node.origin);
    if (node.op == Op::break_if || node.op == Op::return_if) {
      const Id condition = mapped(node.operands[0]);
      if (node.op == Op::return_if && flags_.returned != no_id) set(flags_.returned, condition);
      if (place == Place::branch) set(flags_.left, condition);
      return condition;
    }
    next_place_ = is_loop(node.op) ? Place::loop_body : Place::branch;
    const bool returns = contains_op(source(), old, Op::return_if);
    const bool breaks = breaks_within(source(), {old});
    const Flags outer = flags_;
    if (is_loop(node.op) && returns && flags_.returned == no_id) flags_.returned = new_flag();
    // With one flag for nested branches, a later divergent exit would make each test divergent.
    if (node.op == Op::when && (returns || breaks)) flags_.left = new_flag();
    copy(old);
    const Id flag = is_loop(node.op) ? flags_.returned : flags_.left;
    flags_ = outer;
    if (!returns && !breaks) return no_id;

    builder().set_origin(node.origin);
    const Id exits = builder().apply(Op::read, {flag});
    if (place == Place::branch) set(flags_.left, exits);
    return exits;
  }

  Id new_flag() { return builder().apply(Op::var, {builder().constant({boolean, 1}, 0)}); }

  // A thread whose flag is set never comes here again, so this cannot clear one.
  void set(Id flag, Id condition) { builder().apply(Op::write, {flag, condition}); }

  Place next_place_ = Place::top;
  Flags flags_;
};

}  // namespace

Function flatten_exits(const Function& function) { return FlattenExits(function).run(); }

}  // namespace lanewise::ir
