// Finds each product's accumulator, and decides how its operands reach the matrix unit.

#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "tile/tile_layout.h"
#include "tiles/index_facts.h"
#include "tiles/plan.h"

namespace lanewise::tiles_internal {
namespace {

using Home = Factor::Home;

bool is_pipeline(const Program& program, Id loop) {
  return loop != no_id && program[loop].op == Op::range &&
         std::ranges::any_of(program[loop].regions[0],
                             [&](Id id) { return program.kind(id) == Kind::pipeline; });
}

void check_pipelines(const Program& program) {
  for (const Id id : program.nodes()) {
    const Op op = program[id].op;
    const bool is_nested = program.kind(id) == Kind::pipeline;
    if (op != Op::break_if && op != Op::return_if && !is_nested) continue;
    for (Id loop = program.loop_around(is_nested ? program.parent(id) : id); loop != no_id;
         loop = op == Op::break_if ? no_id : program.loop_around(loop)) {
      if (!is_pipeline(program, loop)) continue;
      const std::string place = program.function().place_of(program[loop].origin);
      program.reject(
          id,
          is_nested
              ? fmt::format("this pipeline is inside the one at {}; make the outer loop a range",
                            place)
              : fmt::format("the pipeline at {} cannot be left early, since its loads run ahead; "
                            "give it a nearer stop, or put the rest of its body in a branch",
                            place));
    }
  }
}

/// The part of a loop's body that computes the corners of these loads and the conditions around
/// them. All that lies before the loop has been computed already.
std::vector<bool> fetch_slice(const Program& program, const std::vector<Id>& loads, Id loop) {
  return program.slice(
      loads, [&](Id id) { return !program.is_inside(id, loop) && program[id].op != Op::var; });
}

bool can_run_ahead(const Program& program, Id load, Id loop) {
  const std::vector<bool> inputs = fetch_slice(program, {load}, loop);
  return std::ranges::all_of(program.nodes(), [&](Id id) {
    if (!inputs[id] || !program.is_inside(id, loop)) return true;
    return program[id].shape.is_tile() ? program.is_recomputable(id) : program.can_replay(id, loop);
  });
}

class ProductPlanner {
 public:
  explicit ProductPlanner(Planning& planning)
      : p_(planning), program_(planning.program), plan_(planning.plan) {}

  void run() {
    for (const Id id : program_.nodes()) {
      if (program_.kind(id) == Kind::dot) add_product(id);
    }
    for (Product& product : plan_.products | std::views::reverse | std::views::values)
      product.target = target_of(product);
    for (auto& [range, loop] : plan_.loops) {
      std::vector<Id> loads;
      for (const int factor : loop.factors) {
        loads.push_back(plan_.factors[factor].source);
        plan_.factors[factor].buffer = free_buffer(loop, plan_.factors[factor].shape);
      }
      loop.fetch = fetch_slice(program_, loads, range);
      for (const Id result : plan_.products | std::views::keys) {
        if (program_.is_inside(result, range)) loop.products.push_back(result);
      }
    }
  }

 private:
  int free_buffer(const PipelinedLoop& loop, const TileShape& shape) {
    const auto count = static_cast<int>(plan_.stage_tiles.size());
    for (int buffer = 0; buffer < count; ++buffer) {
      const auto has_it = [&](int factor) { return plan_.factors[factor].buffer == buffer; };
      if (plan_.stage_tiles[buffer] == shape && std::ranges::none_of(loop.factors, has_it))
        return buffer;
    }
    plan_.stage_tiles.push_back(shape);
    return count;
  }

  void add_product(Id dot) {
    Product product{dot, dot, no_id, no_id, 0, 0};
    const Id sum = program_.only_user(dot);
    if (sum != no_id && program_[sum].op == Op::add && program_[sum].shape == program_[dot].shape &&
        program_.share_region(dot, sum)) {
      const std::vector<Id>& terms = program_[sum].operands;
      const Id other = terms[terms[0] == dot ? 1 : 0];
      // Of two products that are added, the later one accumulates.
      if (program_.kind(other) != Kind::dot || other < dot)
        product = {dot, sum, other, no_id, 0, 0};
    }
    product.left = add_factor(product, Side::left);
    product.right = add_factor(product, Side::right);
    plan_.products.emplace(product.result, product);
  }

  int add_factor(const Product& product, Side side) {
    const bool is_left = side == Side::left;
    const Id operand = program_[product.dot].operands[is_left ? 0 : 1];
    const ir::Node& tile = program_[operand];
    const Id plain = without_transpose(program_, operand);
    Factor factor{plain,
                  {tile.type.dtype, side, is_left ? tile.shape.rows : tile.shape.columns,
                   is_left ? tile.shape.columns : tile.shape.rows, is_left == (plain != operand)},
                  Home::staged,
                  plain};
    const Id loop = program_.loop_around(plain);
    if (is_direct_load(program_, operand))
      factor.home = is_pipeline(program_, loop) && can_run_ahead(program_, plain, loop)
                        ? Home::pipelined
                        : Home::loaded;
    if (is_left && waits_in_registers(product, factor))
      factor = {operand, factor.shape, Home::registers, operand};
    // What is computed is prepared as late as it can be without repeating that in a loop.
    if (!factor.is_direct() && program_.loop_between(factor.source, product.result) == no_id)
      factor.site = product.result;

    const auto known = std::ranges::find_if(plan_.factors, [&](const Factor& other) {
      return other.source == factor.source && other.site == factor.site &&
             other.home == factor.home && other.shape == factor.shape;
    });
    const auto position = static_cast<int>(known - plan_.factors.begin());
    if (known != plan_.factors.end()) return position;
    plan_.factors.push_back(factor);
    if (factor.home == Home::pipelined)
      plan_.loops.try_emplace(loop, PipelinedLoop{loop}).first->second.factors.push_back(position);
    return position;
  }

  bool waits_in_registers(const Product& product, const Factor& left) const {
    const Crew& crew = *plan_.crew;
    const DType right = program_[program_[product.dot].operands[1]].type.dtype;
    const bool is_tf32 =
        crew.unit == MatrixUnit::mma && right == f32 && p_.target.matrix_atom == MatrixAtom::m16n8;
    if (left.shape.dtype != right && crew.across != 1)
      program_.reject(product.dot, "a product that mixes dtypes needs 16 rows for each subgroup");
    if (left.shape.dtype != right) return true;
    if (crew.across != 1 || is_tf32 || left.home == Home::pipelined) return false;
    if (left.shape.transposed)
      return crew.is_wide() && left.shape.extent % tile_internal::block_size != 0;
    if (left.home == Home::staged) return true;
    const tiles::Place place = LoadHints::of(program_[left.source]).place;
    if (place != tiles::Place::automatic) return place == tiles::Place::registers;
    // An operand that a whole loop reuses, as attention does its queries, saves a trip to shared
    // memory at each step. WGMMA makes that trip for free.
    constexpr int most_depth = 128;
    return crew.unit == MatrixUnit::mma &&
           program_.loop_between(left.source, product.result) != no_id &&
           (left.shape.depth <= most_depth || !p_.target.has_async_copy);
  }

  /// A product accumulates in place if its result only goes on to a variable, directly or by way
  /// of further products, and nothing sees that variable in between.
  Id target_of(const Product& product) const {
    const Id user = program_.only_user(product.result);
    if (user == no_id || !program_.share_region(product.result, user)) return product.result;
    const auto next = plan_.products.find(user);
    const bool is_chained = next != plan_.products.end() && next->second.addend == product.result;
    if (!is_chained && program_[user].op != Op::write) return product.result;
    const Id target = is_chained ? next->second.target : program_[user].operands[0];
    if (program_[target].op != Op::var) return target;
    const bool is_seen = std::ranges::any_of(program_.nodes(), [&](Id id) {
      const ir::Node& node = program_[id];
      const bool touches =
          (node.op == Op::read || node.op == Op::write) && node.operands[0] == target;
      return id > product.result && id < user && (touches || node.op == Op::break_if);
    });
    const bool fits =
        target < product.result && program_[target].shape == program_[product.result].shape;
    return fits && !is_seen ? target : product.result;
  }

  Planning& p_;
  const Program& program_;
  Plan& plan_;
};

}  // namespace

Id without_transpose(const Program& program, Id tile) {
  return program.kind(tile) == Kind::transpose ? program[tile].operands[0] : tile;
}

bool is_direct_load(const Program& program, Id operand) {
  const Id load = without_transpose(program, operand);
  return program.kind(load) == Kind::load && program[load].attributes.axis == 2 &&
         program.symbol(load).kind == ir::SymbolKind::view && program.is_recomputable(load) &&
         starts_aligned(program, load, tile_internal::piece_bytes);
}

void plan_products(Planning& planning) {
  check_pipelines(planning.program);
  ProductPlanner(planning).run();
}

}  // namespace lanewise::tiles_internal
