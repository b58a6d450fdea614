#include "tiles/run_once.h"

#include <optional>

#include <lanewise/dsl.h>

namespace lanewise::tiles_internal {

void run_once(Replay& replay, CrewBarrier& barrier, Id id) {
  const Program& program = replay.program();
  const ir::Node& node = program[id];
  // A release or an acquire must order the accesses of the whole group, and not of one thread.
  const bool is_ordered =
      node.op != Op::message && (replay.plan().is_ordered[node.attributes.symbol] ||
                                 node.attributes.order != MemoryOrder::relaxed);
  std::optional<View> result;
  if (!program.users(id).empty())
    result.emplace(Kernel::current().shared("result", node.type.dtype, {1}));
  if (is_ordered || result) barrier.wait();
  when(thread_id() == 0, [&] {
    const Id copy = replay.copy(id);
    if (result) result->store(0, dsl::Trace::at(SourceLocation{}).wrap(copy));
  });
  if (is_ordered || result) barrier.wait();
  if (result) replay.define(id, result->load(0));
}

}  // namespace lanewise::tiles_internal
