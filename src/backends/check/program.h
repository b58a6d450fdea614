#pragma once

#include <cstdint>
#include <vector>

#include "ir/analysis/interface.h"
#include "ir/evaluate.h"
#include "ir/function.h"

namespace lanewise::check {

/// Where a value lives. A row holds one element for each lane, and a vector takes rows in a row.
struct Register {
  int row = -1;
  ir::Type type;
};

enum class Action : uint8_t {
  execute,      ///< The node, which has no regions.
  skip_unless,  ///< The lanes whose condition is false go to `target`.
  leave_if,     ///< The lanes whose condition is true go to `target`.
  jump,
  enter_loop,  ///< For a range, sets the counter too.
  test_range,  ///< The lanes whose counter has reached the stop go to `target`.
  repeat,      ///< Back to `target`. For a range, steps the counter too.
  finish,
};

/// Where in an array an instruction reads or writes.
struct Place {
  int symbol = 0;
  bool writes = false;
  int alignment = 0;  ///< In bytes.
  // Positions among the instruction's operands.
  size_t index = 0;
  size_t first_axis = 0;  ///< From here to the end, the position and the extent along each axis.
  size_t end_of_axes = 0;
};

struct Instruction {
  Action action = Action::execute;
  const ir::Node* node = nullptr;
  Register result;
  /// The node's, and then the axes of its places.
  std::vector<Register> operands;
  std::vector<Place> places;  ///< One for each index. The indices are the first operands.
  int target = 0;
  int loop = -1;           ///< The innermost loop that it is part of.
  bool is_used = false;    ///< Whether another instruction needs the result.
  bool is_narrow = false;  ///< Whether it is an atomic on a view with the scope of a group.
  ir::Evaluator evaluate;  ///< For an elementwise op.
};

struct Loop {
  const ir::Node* node = nullptr;
  int outer = -1;
  bool is_collective = false;  ///< Whether it has a barrier, a shuffle or the like.
  /// The variables that outlive a round and that steer it. A mere count of tries is not among them.
  std::vector<Register> carried;
};

/// A value that is the same for a whole launch.
struct LaunchValue {
  const ir::Node* leaf;
  Register place;
};

/// A function as a flat list of instructions in the order of its source. Running the lanes that are
/// furthest behind first therefore brings them together again after each branch and loop.
struct Program {
  explicit Program(ir::Function traced);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const ir::Function function;
  const ir::Interface interface;
  std::vector<Instruction> instructions;
  std::vector<Loop> loops;
  std::vector<LaunchValue> launch_values;
  int launch_rows = 0;  ///< The rows below this hold the launch's values.
  int rows = 0;

  bool has_atomics = false;
  /// Whether it has a fence, an atomic that is not relaxed, or clusters.
  bool has_ordering = false;
  bool moves_pieces = false;  ///< Whether it has matrices or copies in memory.
};

/// Whether all the lanes of a subgroup must execute the op together.
constexpr bool needs_subgroup(ir::Op op) {
  return (op >= ir::Op::shuffle && op <= ir::Op::wait_multiplies) || op == ir::Op::set_registers;
}

}  // namespace lanewise::check
