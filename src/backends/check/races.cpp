#include "backends/check/races.h"

#include <utility>

#include "backends/check/report.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

const ir::Node& node_of(const Run& run, const Stamp& stamp) {
  return *run.program.instructions[stamp.instruction].node;
}

std::string_view lifetime_of(const Stamp& stamp) {
  switch (stamp.queue.kind()) {
    case Queue::Kind::copies:
      return "a copy goes on until its thread's wait_for_copies() covers its committed batch";
    case Queue::Kind::products:
      return "a product reads until the wait_for_multiplies() of each of its subgroups covers it";
    case Queue::Kind::box_stores:
      if (stamp.writes != 0) return "a box is written at any time until the launch ends";
      return "a box is read until its thread's wait_for_box_stores() covers it";
    default: return "a box arrives at any time until a wait for its phase has passed";
  }
}

std::string_view advice_for_threads(const Run& run, const Stamp& a, const Stamp& b) {
  if (ir::is_atomic(node_of(run, a).op) && ir::is_atomic(node_of(run, b).op)) {
    return "an atomic with Scope::group is not atomic for another group";
  }
  const uint32_t cluster_size = run.program.function.signature.cluster_size;
  if (a.group / cluster_size != b.group / cluster_size) {
    return "between groups, only a release and an acquire with Scope::device order accesses";
  }
  if (a.group != b.group) return "no cluster_barrier() lies between them, nor a phase";
  if (run.program.has_atomics) return "no barrier orders them, nor a release and an acquire";
  if (a.subgroup != b.subgroup) return "no barrier() lies between them";
  return "no barrier() lies between them, nor the subgroup_barrier() that lanes need at least";
}

}  // namespace

void report_race(const Step& step, int symbol, const std::string& subscript, const Stamp& earlier,
                 const Stamp& access) {
  Run& run = step.run;
  std::optional<Suspicion>& suspicion = run.suspicion;
  if (suspicion && suspicion->history == array_of(run, step.group, symbol).history.get()) {
    suspicion.reset();
  }
  // The accesses are given in the order of the source, which does not depend on the schedule.
  Stamp first = earlier;
  Stamp second = access;
  if (second.instruction < first.instruction) std::swap(first, second);
  const ir::Symbol& array = step.signature().symbols[symbol];
  const bool is_ordered = step.group.ordering.unordered(earlier, actor_of(access).thread) == 0;
  Report report(run, static_cast<int>(second.instruction),
                (is_ordered ? "missing proxy fence for " : "data race on ") + name_of(array));
  for (const Stamp& stamp : {first, second}) {
    const ir::Node& node = node_of(run, stamp);
    // Two views may be one tensor.
    const ir::Symbol& named =
        ir::accesses_memory(node.op) ? run.program.function.symbol_of(node) : array;
    report.add(actor_of(stamp),
               fmt::format("{} {}{}", verb_of(node.op, stamp.writes != 0), named.name, subscript));
  }
  if (is_ordered && array.kind == ir::SymbolKind::view) {
    report.note("proxy_fence() is for shared memory, so a box cannot hold what its launch wrote");
  } else if (is_ordered) {
    report.note("a proxy_fence() must come after the write is finished, and before the use");
  } else if (first.queue == Queue{} && second.queue == Queue{}) {
    report.note(advice_for_threads(run, first, second));
  } else {
    if (first.queue != Queue{}) report.note(lifetime_of(first));
    if (second.queue != Queue{} && second.queue.kind() != first.queue.kind())
      report.note(lifetime_of(second));
    report.note("between threads, a barrier or a phase must order them as well");
  }
  report.raise();
}

}  // namespace lanewise::check
