// The random kernels must be varied enough to be worth running.

#include <set>

#include "base/hash.h"
#include "differential/comparison.h"
#include "ir/passes/passes.h"
#include "support/kernels.h"

namespace lanewise::differential {
namespace {

using ir::Op;

/// The first kernels without their dead code.
std::vector<ir::Function> first_kernels() {
  const Target target = Target::named("sm_90a");
  std::vector<ir::Function> functions;
  for (int seed = 0; seed < 200; ++seed) {
    const RandomKernel kernel(seed);
    functions.push_back(ir::prepare(kernel.definition().body()->trace(target), target));
  }
  return functions;
}

TEST(RandomKernels, UseEveryExactOpAndEveryDtype) {
  std::set<Op> ops;
  std::set<DType> computed;
  std::set<DType> stored;
  for (const ir::Function& function : first_kernels()) {
    for (const ir::Node& node : function.nodes) {
      ops.insert(node.op);
      if (node.op == Op::cast) computed.insert(node.type.dtype);
      if (node.op == Op::store) stored.insert(function.symbol_of(node).dtype);
    }
  }
  for (int number = 0; number <= static_cast<int>(Op::return_if); ++number) {
    const auto op = static_cast<Op>(number);
    const bool is_approximate = op >= Op::exp && op <= Op::fast_rsqrt;
    const bool is_internal = op == Op::locate || op == Op::byte_or_sign || ir::is_tile_op(op);
    const bool is_expected =
        !is_approximate && !is_internal && op != Op::message && !ir::is_extension(op);
    EXPECT_EQ(ops.contains(op), is_expected) << ir::info(op).name;
  }
  EXPECT_THAT(computed, testing::ElementsAreArray(all_dtypes));
  EXPECT_THAT(stored, testing::ElementsAreArray(all_dtypes));
}

TEST(RandomKernels, PutEachKindOfExitAndBarrierInBranchesAndLoops) {
  std::set<std::pair<Op, Op>> nested;
  for (const ir::Function& function : first_kernels()) {
    ir::walk(function, function.body, [&](ir::Id outer) {
      ir::walk(function, function[outer].regions[0],
               [&](ir::Id inner) { nested.emplace(function[outer].op, function[inner].op); });
    });
  }
  for (const Op outer : {Op::when, Op::range, Op::loop}) {
    for (const Op inner : {Op::when, Op::range, Op::loop, Op::break_if, Op::return_if, Op::barrier,
                           Op::subgroup_barrier, Op::shuffle}) {
      EXPECT_TRUE(nested.contains({outer, inner}))
          << ir::info(inner).name << " in " << ir::info(outer).name;
    }
  }
}

TEST(RandomKernels, AreTheSameWithEveryHostCompiler) {
  std::string results;
  for (int seed = 0; seed < 50; ++seed) {
    for (const Output& output : reference_outputs(RandomKernel(seed))) {
      if (output.dtype != u32) continue;
      for (const Bits element : output.elements) results += std::to_string(element);
    }
  }
  // Any change to the generator changes this, and what each seed means.
  EXPECT_EQ(digest(results), "0b3c1d3d069bed098263e31c4c7324d5");
}

}  // namespace
}  // namespace lanewise::differential
