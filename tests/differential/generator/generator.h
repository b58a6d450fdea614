#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <vector>

#include <lanewise/dsl.h>

#include "differential/generator/plan.h"
#include "ir/analysis/uniformity.h"

// Writes a random kernel while it is traced. No choice depends on the target or on the IR, so a
// seed means one program everywhere.
//
// The kernel is correct by construction. Each value and each region is labelled with the threads
// that are sure to agree on it, which decides where barriers and shuffles may go. Each statement
// mixes its values into a hash that the thread stores at its end.

namespace lanewise::differential {

using ir::Agreement;

/// A request for a value.
struct Want {
  DType dtype = i32;
  int width = 1;
  Agreement agreement = Agreement::none;  ///< At least these threads must agree on it.
  int depth = 2;                          ///< Of the operations that it may be made from.

  Want as(DType other) const { return {other, width, agreement, depth}; }
  Want wide(int other) const { return {dtype, other, agreement, depth}; }
  Want agreed(Agreement other) const { return {dtype, width, other, depth}; }
  Want scalar(DType other) const { return {other, 1, agreement, depth}; }
  Want shallow() const { return {dtype, width, agreement, 0}; }
};

struct Known {
  Val value;
  Agreement agreement;
  bool is_index = false;  ///< Whether it was made from ids.
};

struct Variable {
  Variable(const Val& first, Agreement agreed, bool indexes)
      : slot(first), agreement(agreed), is_index(indexes) {}

  Var slot;
  Agreement agreement;
  bool is_index;
};

/// The memory that a thread may read: `count` elements from `first` on, in each row of the view.
struct Array {
  View view;
  Role role;
  Agreement agreement;  ///< The threads that have the same elements.
  Val first;            ///< A multiple of `chunk`, unless it is 0.
  Val count;
  int chunk;  ///< At most `count`. For all but inputs, how many elements of a row a thread writes.
  bool takes_atomics = false;
};

struct Generator {
  Kernel& kernel;
  const Plan& plan;
  Dice dice;
  int statements_allowed;
  /// A zero that only the device knows, if the compiler is to fold nothing.
  std::optional<Val> hidden_zero;

  // What is in scope.
  std::vector<Known> values;
  std::deque<Variable> variables;
  std::vector<Array> arrays;
  std::optional<View> tally;
  Combine tally_combine = Combine::add;
  std::deque<Var> digests;  ///< One for each of the plan's widths.
  std::vector<View> digest_views;

  // Where the next statement is.
  Agreement branches = Agreement::group;  ///< Who agrees on the control flow around it.
  Agreement returns = Agreement::group;   ///< Who agrees on having returned before it.
  std::vector<Agreement> loops;           ///< Who agrees on each loop around it, outermost first.
  int nesting = 0;
  int statements_made = 0;
  int shared_bytes = 0;
  bool has_used_dynamic_shared = false;

  /// The threads that are sure to get here together.
  Agreement control() const { return std::max(branches, returns); }
};

// values.cpp

/// Any agreement from that of the whole group to `weakest`.
Agreement any_agreement(Generator& g, Agreement weakest = Agreement::none);
/// One of the plan's types.
Want any_want(Generator& g, Agreement agreement);
Val constant(Generator& g, DType dtype, Bits bits);
Val any_constant(Generator& g, const Want& want);
/// The value, through a variable if the compiler is to fold nothing.
Val veiled(const Generator& g, const Val& value);
/// A constant, or something that is in scope.
Val leaf(Generator& g, const Want& want);
/// Converts a value to the dtype and the width that are wanted.
Val fitted(Generator& g, const Val& value, const Want& want);
/// The value as unsigned integers, with one pattern for all NaNs.
Val defined_bits(const Val& value);
/// Makes the kernel's result depend on a value of one of the plan's widths.
void observe(Generator& g, const Val& value);
void store_digests(Generator& g);

// expressions.cpp

Val expression(Generator& g, Want want);

// indices.cpp

/// A scalar integer that is often linear in the lane, with this step between lanes.
Val index_like(Generator& g, const Want& want, int lane_step);
/// An i32 that is linear in the lane.
Val linear_index(Generator& g);
/// A few operations of an integer with constants, for which the compiler has rules.
Val algebra(Generator& g, const Val& x, Agreement agreement, int steps);
/// Observes an integer in the ways that go wrong if the compiler mistakes how its lanes relate.
void observe_index(Generator& g, const Val& index);
/// A scalar bool that is often true and often false.
Val condition(Generator& g, const Want& want);
/// A scalar integer from 0 to below `limit`.
Val number_below(Generator& g, const Want& want, const Operand& limit);
/// The group's number in the whole grid.
Val flat_group_id();

// subgroups.cpp

/// The lanes of this thread's subgroup.
Val lane_count();
/// A shuffle, a vote or a reduction. The whole subgroup must get here.
Val across_lanes(Generator& g, const Want& want);

// accesses.cpp

Val load_any(Generator& g, const Want& want);
void store_owned(Generator& g);
void update_atomically(Generator& g);
AtomicOptions any_atomic_options(Generator& g, MemoryOrder ordered);

// arrays.cpp

void declare_tensors(Generator& g);
void declare_owned_array(Generator& g);
/// Lets the threads that get here together read what each of them has written.
void exchange(Generator& g);
/// Makes the kernel's result depend on all that the thread has in an owned array.
void observe_contents(Generator& g, const Array& array);

// statements.cpp

/// Up to `count` statements, whose names go out of scope afterwards.
void block(Generator& g, int count);

// control.cpp

void branch(Generator& g);
void counted_loop(Generator& g);
void open_loop(Generator& g);
void maybe_break(Generator& g);
void maybe_return(Generator& g);

}  // namespace lanewise::differential
