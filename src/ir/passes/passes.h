#pragma once

#include <string_view>
#include <vector>

#include <lanewise/ir/target.h>

#include "ir/function.h"

// Each pass gives a function that computes the same as its input.

namespace lanewise::ir {

/// Drops nodes that no memory write depends on.
Function remove_dead_code(const Function& function);

/// Puts nodes in an order, and numbers them in a way, that follows from the statements and the
/// data flow alone. Host compilers evaluate `load(a) + load(b)` in different orders, and the
/// emitted source and its hash must not show which one traced the kernel.
///
/// On a SIMT target, loads and shuffles go as early as they can, to overlap their latency.
/// Elsewhere they go as late as they can, to spare registers.
Function order_nodes(const Function& function, const Target& target);

/// Turns each message into writes to one more view, the log that message.h describes.
Function expand_messages(const Function& function);

/// Removes `return_if`, and leaves `break_if` only directly in a loop's body.
Function flatten_exits(const Function& function);

/// Turns arithmetic on f16 and bf16 into arithmetic on f32, bools in memory into bytes, and
/// shuffles into shuffles of 32-bit words.
Function widen_narrow_types(const Function& function, const Target& target);

/// Makes division and shifts safe for any operands, and spells out the ops that the target's
/// language lacks.
Function expand_ops(const Function& function, const Target& target);

/// Leaves only scalars, apart from loads and stores of two or four words.
Function split_vectors(const Function& function);

/// Turns private arrays into shared ones in which the threads' elements alternate, so that a
/// subgroup's access to one element is contiguous.
Function interleave_private_arrays(const Function& function);

/// Gives each shared array its offset. Arrays that a barrier keeps apart share memory.
Function place_shared(Function function);

/// Turns the scalar parameters with these symbol numbers into views of one element.
Function load_scalars(const Function& function, const std::vector<int>& symbols);

struct Pass {
  std::string_view name;
  Function (*run)(const Function&, const Target&);
};

/// The passes that take a prepared function to what the target's emitter accepts.
std::vector<Pass> lowering_passes(const Target& target);

/// A freshly traced function, cleaned, ordered, placed and verified.
Function prepare(const Function& traced, const Target& target);

/// A prepared function after all of its lowering passes.
Function lower(Function prepared, const Target& target);

}  // namespace lanewise::ir
