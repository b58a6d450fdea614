// Decides how loads and products overlap: each loop's form, whether a producer warp loads by TMA,
// and the cluster.

#include <algorithm>
#include <iterator>
#include <ranges>

#include "base/fail.h"
#include "tile/tile_layout.h"
#include "tiles/plan.h"

namespace lanewise::tiles_internal {
namespace {

using Form = PipelinedLoop::Form;

class PipelinePlanner {
 public:
  explicit PipelinePlanner(Planning& planning)
      : p_(planning), program_(planning.program), plan_(planning.plan) {}

  void run() {
    if (plan_.crew) plan_.pipeline = {*plan_.crew};
    for (PipelinedLoop& loop : plan_.loops | std::views::values) loop.form = form_of(loop);
    const std::string obstacle = plan_producer();
    if (!obstacle.empty() && p_.overrides.producer == true)
      p_.reject_override("there can be no producer warp, because " + obstacle);
    plan_.pipeline.boxes = obstacle.empty() && p_.overrides.producer != false;
    plan_shared_memory(p_);
    if (plan_.pipeline.boxes) plan_cluster();
  }

 private:
  /// Whether a product accumulates into a variable from outside the loop, which the loop touches
  /// only at the `allowed` products.
  bool has_private_target(const PipelinedLoop& loop, Id result, std::span<const Id> allowed) const {
    const Id variable = plan_.products.at(result).target;
    if (program_.parent(result) != loop.range || program_[variable].op != Op::var ||
        program_.is_inside(variable, loop.range))
      return false;
    const auto is_allowed = [&](Id site) {
      return std::ranges::count(allowed, site) > 0 && plan_.products.at(site).target == variable;
    };
    const auto may_target = [&](Id other) {
      return plan_.products.at(other).target != variable || is_allowed(other);
    };
    return std::ranges::all_of(loop.products, may_target) &&
           std::ranges::all_of(program_.users(variable), [&](Id user) {
             if (!program_.is_inside(user, loop.range)) return true;
             if (program_[user].op == Op::write) return is_allowed(program_[user].operands[1]);
             return !plan_.keeping[user].is_stored &&
                    std::ranges::all_of(plan_.keeping[user].sites, is_allowed);
           });
  }

  Form form_of(const PipelinedLoop& loop) const {
    const auto only_accumulates = [&](Id result) {
      const Product& product = plan_.products.at(result);
      const auto is_steady = [&](int position) {
        const Factor& factor = plan_.factors[position];
        return factor.home == Factor::Home::pipelined ||
               !program_.is_inside(factor.site, loop.range);
      };
      if (product.addend == no_id || !is_steady(product.left) || !is_steady(product.right))
        return false;
      const ir::Node& addend = program_[product.addend];
      const auto earlier = plan_.products.find(product.addend);
      const bool is_in_place = earlier != plan_.products.end()
                                   ? earlier->second.target == product.target &&
                                         program_.is_inside(product.addend, loop.range)
                                   : addend.op == Op::read &&
                                         addend.operands[0] == product.target &&
                                         !plan_.keeping[product.addend].is_stored;
      return is_in_place && has_private_target(loop, result, loop.products);
    };
    if (std::ranges::all_of(loop.products, only_accumulates)) return Form::streaming;

    const Product& first = plan_.products.at(loop.products.front());
    const Product& last = plan_.products.at(loop.products.back());
    const auto uses_right = [&](Id result) {
      return plan_.products.at(result).right == last.right;
    };
    const bool rotates = plan_.is_async() && loop.products.size() == 2 &&
                         program_.parent(first.result) == loop.range && last.addend != no_id &&
                         has_private_target(loop, last.result, std::span(loop.products).last(1)) &&
                         plan_.factors[last.left].home == Factor::Home::registers &&
                         plan_.factors[last.right].home == Factor::Home::pipelined &&
                         !uses_right(first.result);
    return rotates ? Form::rotated : Form::plain;
  }

  /// The pipelined loops and the `return_if` statements, which decide what steps a group takes.
  std::vector<Id> step_deciders() const {
    std::vector<Id> ids;
    std::ranges::copy_if(program_.nodes(), std::back_inserter(ids), [&](Id id) {
      return plan_.loops.contains(id) || (program_[id].op == Op::return_if &&
                                          program_.may_precede(id, plan_.loops.rbegin()->first));
    });
    return ids;
  }

  /// Finds the producer warp's part of the kernel. It gives the reason if there can be none.
  std::string plan_producer() {
    if (plan_.loops.empty() || !plan_.is_async()) return "no pipeline feeds WGMMA";
    if (program_.function().signature.threads) return "the kernel fixes its number of threads";
    if (p_.overrides.stages == 1) return "it needs two stages";
    constexpr int producer_threads = 128;  // Registers are shared out by warpgroup.
    for (const Id id : program_.nodes()) {
      if (program_.kind(id) == Kind::dot &&
          !fits_wgmma(*plan_.crew, program_[id].shape, plan_.threads + producer_threads))
        return "it would leave the other threads too few registers";
    }
    std::vector<Id> roots = step_deciders();
    for (const Factor& factor : plan_.factors) {
      if (factor.home != Factor::Home::pipelined) continue;
      if (!fits_tma(program_, factor.source))
        return fmt::format("TMA cannot load the tile of '{}'", program_.symbol(factor.source).name);
      roots.push_back(factor.source);
    }
    plan_.producer = program_.slice(roots);
    const ir::Region& body = program_.function().body;
    const auto wait =
        std::ranges::find(body, Op::wait_for_earlier, [&](Id id) { return program_[id].op; });
    plan_.common_nodes = wait == body.end() ? 0 : wait - body.begin() + 1;
    for (const Id id : program_.nodes()) {
      const bool is_common = wait != body.end() && id < *wait;
      const bool is_root = std::ranges::count(roots, id) > 0;
      if (is_root ? !is_common : (!plan_.producer[id] && !is_common) || any_thread_can_run(id))
        continue;
      return fmt::format("it would have to run the code at {}",
                         program_.function().place_of(program_[id].origin));
    }
    return "";
  }

  bool any_thread_can_run(Id id) const {
    const ir::Node& node = program_[id];
    const Kind kind = program_.kind(id);
    if (kind == Kind::cluster_rank || kind == Kind::cluster_size || kind == Kind::grid) return true;
    if (node.op == Op::let_later_start || node.op == Op::prefetch) return true;
    return std::ranges::all_of(plan_.loops | std::views::keys,
                               [&](Id range) { return program_.can_replay(id, range); });
  }

  void plan_cluster() {
    const int cluster = p_.overrides.cluster;
    const auto is_cluster_id = [&](Id id) {
      return program_[id].op == Op::div &&
             program_.kind(program_[id].operands[1]) == Kind::cluster_size;
    };
    const auto is_common = [&](const std::vector<Id>& roots) {
      const std::vector<bool> inputs = program_.slice(roots, is_cluster_id);
      return std::ranges::none_of(std::views::iota(Id{0}, program_.function().size()), [&](Id id) {
        const bool is_group_id =
            program_[id].op == Op::group_id && program_[id].attributes.axis == 0;
        return inputs[id] && (is_group_id || program_.kind(id) == Kind::cluster_rank);
      });
    };
    const bool returns = std::ranges::any_of(
        program_.nodes(), [&](Id id) { return program_[id].op == Op::return_if; });
    if (cluster == 1 || returns || !is_common(step_deciders())) return;
    for (Factor& factor : plan_.factors) {
      factor.is_common = factor.home == Factor::Home::pipelined && is_common({factor.source}) &&
                         factor.shape.source_rows() % (cluster * tile_internal::block_size) == 0;
    }
    const auto is_in_step = [&](const PipelinedLoop& loop) { return always_multicasts(loop); };
    if (std::ranges::all_of(plan_.loops | std::views::values, is_in_step)) {
      plan_.pipeline.cluster = cluster;
    } else {
      for (Factor& factor : plan_.factors) factor.is_common = false;
    }
  }

  /// Only a multicast keeps one group from releasing a slot of another a whole phase early, so
  /// every stage needs one. A rotated loop's first and last stages hold only some of its tiles.
  bool always_multicasts(const PipelinedLoop& loop) const {
    const int late =
        loop.form == Form::rotated ? plan_.products.at(loop.products.back()).right : -1;
    const auto is_early_and_common = [&](int factor) {
      return factor != late && plan_.factors[factor].is_common;
    };
    return std::ranges::any_of(loop.factors, is_early_and_common) &&
           (late < 0 || plan_.factors[late].is_common);
  }

  Planning& p_;
  const Program& program_;
  Plan& plan_;
};

}  // namespace

bool fits_tma(const Program& program, Id access) {
  const ir::Symbol& view = program.symbol(access);
  return view.kind == ir::SymbolKind::view && view.rank <= 5 && view.layout != Layout::strided &&
         view.alignment == tile_internal::piece_bytes && program[access].attributes.axis == 2 &&
         program[access].shape.rows <= 256 && !program.is_gathered(access);
}

void plan_pipeline(Planning& planning) { PipelinePlanner(planning).run(); }

}  // namespace lanewise::tiles_internal
