// Decides which tiles are stored, and which are fused into the statement that uses them. A chain of
// elementwise ops then makes one pass over a CPU's array, and holds few of a GPU's registers.

#include <algorithm>
#include <ranges>

#include "tiles/plan.h"

namespace lanewise::tiles_internal {
namespace {

bool is_load(const Program& program, Id id) {
  return program[id].op == Op::load || program.kind(id) == Kind::load;
}

class StoragePlanner {
 public:
  StoragePlanner(const Program& program, Plan& plan)
      : program_(program),
        plan_(plan),
        keeping_(plan.keeping),
        is_cheap_(program.function().size()) {}

  void run() {
    for (const Id id : program_.nodes()) classify(id);
    for (const Factor& factor : plan_.factors) {
      if (!factor.is_direct()) use(factor.source, factor.site, false);
      if (factor.home == Factor::Home::staged) plan_.keeps_rows_apart = false;
    }
    for (const Id id : program_.nodes() | std::views::reverse) {
      if (program_.involves_tiles(id)) decide(id);
    }
  }

 private:
  void classify(Id id) {
    const ir::Node& node = program_[id];
    if (!node.shape.is_tile()) return;
    const Kind kind = program_.kind(id);
    const bool is_pure = ir::info(node.op).effect == ir::Effect::pure && node.op != Op::locate;
    const auto all = [&](auto holds) { return std::ranges::all_of(node.operands, holds); };
    const auto is_cheap = [&](Id operand) {
      return is_cheap_[operand] || !program_[operand].shape.is_tile();
    };
    const bool is_simple = is_pure && (node.op == Op::cast || !is_float(node.type.dtype));
    is_cheap_[id] = (is_simple || kind == Kind::index || kind == Kind::broadcast) && all(is_cheap);
    keeping_[id].is_paired =
        kind == Kind::half ||
        (is_pure && node.shape.columns > 1 && !plan_.products.contains(id) && all([&](Id operand) {
           return keeping_[operand].is_paired || program_[operand].shape.columns == 1;
         }));
  }

  /// Notes that a statement evaluates a tile, or an expression that is fused with it.
  void use(Id tile, Id site, bool is_in_pairs) {
    if (!program_[tile].shape.is_tile()) return;
    Keeping& keeping = keeping_[tile];
    if (keeping.is_paired && !is_in_pairs) {
      keeping.is_stored = true;
      return;
    }
    if (std::ranges::count(keeping.sites, site) == 0) keeping.sites.push_back(site);
  }

  /// It runs on a node after it has run on all of that node's users.
  void decide(Id id) {
    const ir::Node& node = program_[id];
    const Kind kind = program_.kind(id);
    Keeping& keeping = keeping_[id];
    if (const auto product = plan_.products.find(id); product != plan_.products.end()) {
      keeping.is_stored = true;
      if (product->second.addend != no_id) use(product->second.addend, id, false);
      return;
    }
    if (kind == Kind::dot) return;
    const bool is_statement =
        ir::info(node.op).effect == ir::Effect::statement || !node.shape.is_tile();
    if (!is_statement && !keeping.is_paired && !keeping.sites.empty())
      keeping.is_stored = must_be_stored(id);
    std::vector<Id> sites;
    if (is_statement || keeping.is_stored) sites.push_back(id);
    if (keeping.is_paired || sites.empty())
      sites.insert(sites.end(), keeping.sites.begin(), keeping.sites.end());
    if (!sites.empty() &&
        (kind == Kind::transpose || (kind == Kind::reduce && node.attributes.axis == 0)))
      plan_.keeps_rows_apart = false;
    for (const Id operand : node.operands) {
      if (program_[operand].op == Op::var) continue;
      for (const Id site : sites) use(operand, site, keeping.is_paired && kind != Kind::half);
    }
  }

  bool must_be_stored(Id id) const {
    const ir::Node& node = program_[id];
    const Keeping& keeping = keeping_[id];
    if (node.op == Op::read) {
      const Id variable = node.operands[0];
      if (keeping_[variable].is_partial && !keeping.is_partial) return true;
      return is_before_last_use(id, [&](Id other) {
        const auto product = plan_.products.find(other);
        if (product != plan_.products.end()) return product->second.target == variable;
        return program_[other].op == Op::write && program_[other].operands[0] == variable;
      });
    }
    if (is_cheap_[id]) return false;
    const Kind kind = program_.kind(id);
    if (kind == Kind::reduce || kind == Kind::transpose) return true;
    if (node.op == Op::locate) return false;
    return keeping.sites.size() > 1 || program_.loop_between(id, keeping.sites[0]) != no_id ||
           (is_load(program_, id) && must_load_at_once(id));
  }

  bool must_load_at_once(Id load) const {
    const int symbol = program_[load].attributes.symbol;
    // Without products, a kernel is bound by memory, so all of its loads should be in flight early.
    if (!plan_.crew || plan_.is_ordered[symbol]) return true;
    if (!program_.is_written(symbol) &&
        !program_.function().signature.is_aliased(program_.symbol(load)))
      return false;
    return is_before_last_use(load, [&](Id other) {
      return std::ranges::any_of(memory_uses_of(program_[other]), &ir::MemoryUse::writes);
    });
  }

  /// Whether a node for which `matters` is true runs between a tile's node and its last use.
  bool is_before_last_use(Id tile, const std::function<bool(Id)>& matters) const {
    Id end = tile + 1;
    for (const Id site : keeping_[tile].sites) {
      const Id loop = program_.loop_between(tile, site);
      end = std::max(end, loop == no_id ? site : program_.end_of(loop) + 1);
    }
    const std::vector<Id>& nodes = program_.nodes();
    return std::any_of(std::ranges::upper_bound(nodes, tile), std::ranges::lower_bound(nodes, end),
                       matters);
  }

  const Program& program_;
  Plan& plan_;
  std::vector<Keeping>& keeping_;
  std::vector<bool> is_cheap_;  // Made of indices and scalars, and so never worth storing.
};

}  // namespace

void plan_storage(Planning& planning) { StoragePlanner(planning.program, planning.plan).run(); }

}  // namespace lanewise::tiles_internal
