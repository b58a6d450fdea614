#include "backends/check/async_products.h"

#include <algorithm>

#include "backends/check/accessor.h"
#include "backends/check/factor.h"
#include "backends/check/report.h"
#include "backends/check/taints.h"
#include "base/arithmetic.h"
#include "base/fail.h"

namespace lanewise::check {
namespace {

using ir::Op;

constexpr int rows_per_subgroup = 16;
constexpr size_t adds_operand = 2;
constexpr size_t first_variable = 3;

Queue queue_of(const Step& step) {
  return {Queue::Kind::products, step.group.rank, step.subgroup.index};
}

std::span<const ir::Id> variables_of(const Step& step, const Stamp& product) {
  const ir::Node& node = *step.run.program.instructions[product.instruction].node;
  return std::span(node.operands).subspan(first_variable);
}

bool is_sum(const Step& step, ir::Id variable) {
  return step.run.program.function[variable].type.dtype == f32;
}

std::span<const ir::Id> sums_of(const Step& step, const Stamp& product) {
  const std::span<const ir::Id> all = variables_of(step, product);
  return all.first(std::ranges::count_if(all, [&](ir::Id id) { return is_sum(step, id); }));
}

[[noreturn]] void report_busy(const Step& step, const Stamp& product, ir::Id variable,
                              std::string_view deed) {
  Report(step.run, step.position, "variable of an unfinished product")
      .add(actor_of(product),
           is_sum(step, variable) ? "starts a product into it" : "starts a product of it")
      .add(step.actor(lowest(step.lanes)), deed)
      .note("a wait_for_multiplies() that covers the product must lie between them")
      .raise();
}

/// Enters the step's product in its subgroup's queue, and gives the stamp of its reads.
Stamp enqueue(const Step& step) {
  Backlog& backlog = step.group.backlogs[queue_of(step)];
  const Stamp stamp = step.stamp(0).in_batch(queue_of(step), backlog.closed++);
  backlog.latest = stamp;
  const std::span<const ir::Id> sums = sums_of(step, stamp);
  std::vector<Stamp>& products = step.subgroup.products;
  for (const Stamp& product : products) {
    // The hardware chains products into the very same sums.
    const std::span<const ir::Id> busy = sums_of(step, product);
    if (std::ranges::equal(busy, sums)) continue;
    if (const auto shared = std::ranges::find_first_of(busy, sums); shared != busy.end())
      report_busy(step, product, *shared, "starts one with other sums beside it");
  }
  std::erase_if(products,
                [&](const Stamp& other) { return other.instruction == stamp.instruction; });
  products.push_back(stamp);
  return stamp;
}

/// Reports an operand that is not in every lane of the step what it is in the first of `leader`.
void expect_uniform(const Step& step, const Step& leader, size_t operand) {
  expect_specified(step, step.operand(operand), step.lanes, "passes it to multiply_async");
  for (const int lane : EachLane{step.lanes}) {
    if (step.in(operand)[lane] == leader.in(operand)[0]) continue;
    const std::string_view what = operand == adds_operand ? "`adds`" : "an index";
    Report(step.run, step.position, "divergent multiply_async")
        .add(leader.actor(0), fmt::format("gives {} as {}", leader.number(operand, 0), what))
        .add(step.actor(lane), fmt::format("gives {}", step.number(operand, lane)))
        .note("all four subgroups name the same whole matrices")
        .raise();
  }
}

/// An operand in shared memory.
class PanelReader {
 public:
  /// Reports it unless all its lines are in bounds, and start where a matrix unit can.
  PanelReader(const Step& step, size_t place, const ir::Panels& panels, int lines)
      : panels_(panels),
        symbol_(step.instruction.places[place].symbol),
        depth_(static_cast<int>(step.node().attributes.bits)) {
    const Accessor accessor(step, place, only(0));
    accessor.check_place(0, 0, 0);
    start_ = accessor.index_of(0, 0) * half_bytes;
    const int64_t into_panel = start_ % (block_size * panels.row_bytes);
    const int across = half_bytes * (panels.is_transposed ? lines : depth_);
    const bool stays_in_row =
        into_panel % (2 * piece_bytes) == 0 && into_panel + across <= panels.row_bytes;
    if (into_panel != 0 && !stays_in_row) report_start(step, accessor);
    const int64_t end = round_up(offset_of(lines - 1, depth_ - 1) + half_bytes, panels.row_bytes);
    accessor.check_place(0, 0, static_cast<int>((end - start_) / half_bytes) - 1);
  }

  /// Notes that the step's subgroup reads these lines, and puts them in `factor` if it is given.
  void read(const Step& step, const Stamp& stamp, int first, int lines, Factor* factor) const {
    const PieceAccess array(step, step.group, symbol_);
    const bool is_transposed = panels_.is_transposed;
    const int rows = is_transposed ? depth_ : lines;
    for (int column = 0; column < (is_transposed ? lines : depth_); column += block_size) {
      int64_t offset = is_transposed ? offset_of(first + column, 0) : offset_of(first, column);
      for (int row = 0; row < rows; ++row, offset += panels_.row_bytes) {
        const int64_t stored_at = ir::swizzled(offset, panels_.row_bytes);
        if (factor == nullptr) {
          array.note(stamp, stored_at);
        } else {
          factor->take_piece(array.read(stamp, stored_at), first + (is_transposed ? column : row),
                             is_transposed ? row : column, is_transposed);
        }
      }
    }
  }

 private:
  int64_t offset_of(int line, int depth) const {
    const int64_t row = panels_.is_transposed ? depth : line;
    const int64_t across = half_bytes * (panels_.is_transposed ? line : depth);
    const int64_t panel = across / panels_.row_bytes;
    return start_ + (panel * panels_.rows + row) * panels_.row_bytes + across % panels_.row_bytes;
  }

  [[noreturn]] void report_start(const Step& step, const Accessor& accessor) const {
    Report(step.run, step.position, "misaligned access to " + name_of(accessor.symbol()))
        .add(step.actor(0),
             "starts a product of " + accessor.symbol().name + accessor.subscript(0, 0))
        .note(
            fmt::format("a matrix starts a multiple of 8 rows into its array, which is {} elements "
                        "here; one that ends in the same panel may start a multiple of 16 elements "
                        "along that row",
                        block_size * panels_.row_bytes / half_bytes))
        .raise();
  }

  ir::Panels panels_;
  int symbol_;
  int depth_;
  int64_t start_ = 0;
};

/// The rows of the registers of the step's variables of one type.
std::vector<int> rows_of(const Step& step, DType dtype) {
  std::vector<int> rows;
  for (size_t i = first_variable; i < step.node().operands.size(); ++i) {
    const Register& variable = step.operand(i);
    if (variable.type.dtype != dtype) continue;
    for (int element = 0; element < variable.type.width; ++element)
      rows.push_back(variable.row + element);
  }
  return rows;
}

}  // namespace

void start_product(Run& run, Group& group, std::span<Subgroup> team, int position) {
  const Instruction& instruction = run.program.instructions[position];
  const auto step_of = [&](Subgroup& subgroup) {
    return Step{run, group, subgroup, position, instruction, subgroup.lanes};
  };
  const Step leader = step_of(team[0]);
  for (Subgroup& subgroup : team) {
    for (size_t i = 0; i < first_variable; ++i) expect_uniform(step_of(subgroup), leader, i);
  }
  const ir::Attributes& how = instruction.node->attributes;
  const std::vector<int> sums = rows_of(leader, f32);
  const std::vector<int> words = rows_of(leader, u32);
  const int columns = 2 * static_cast<int>(sums.size());
  const PanelReader b_reader(leader, 0, how.panels[1], columns);
  std::optional<PanelReader> a_reader;
  if (words.empty()) a_reader.emplace(leader, 1, how.panels[0], team_size * rows_per_subgroup);

  const auto depth = static_cast<int>(how.bits);
  Factor a(MatrixAtom::m16n8, how.element, team_size * rows_per_subgroup, depth);
  Factor b(MatrixAtom::m16n8, how.element, columns, depth);
  const bool adds = leader.in(adds_operand)[0] != 0;
  for (Subgroup& subgroup : team) {
    const Step step = step_of(subgroup);
    const Stamp stamp = enqueue(step);
    const int top = subgroup.index % team_size * rows_per_subgroup;
    b_reader.read(step, stamp, 0, columns, &subgroup == team.data() ? &b : nullptr);
    if (a_reader) a_reader->read(step, stamp, top, rows_per_subgroup, &a);
    a.take_words(step, words, top, rows_per_subgroup);
    for (int block = 0; 2 * block < std::ssize(sums); ++block) {
      const Factor::Sums rows{sums[2 * block], sums[2 * block + 1]};
      multiply_block(step, a, top + block % 2 * block_size, b, block / 2 * block_size,
                     adds ? &rows : nullptr, rows);
    }
  }
}

void finish_products(const Step& step) {
  Backlog& backlog = step.group.backlogs[queue_of(step)];
  if (!backlog.finish_all_but(step.node().attributes.bits)) return;
  std::erase_if(step.subgroup.products,
                [&](const Stamp& product) { return product.time < backlog.finished; });
  const Clock past = step.group.ordering.finished(queue_of(step), backlog.finished);
  for (const int lane : EachLane{step.lanes}) step.group.ordering.acquire(step.thread(lane), past);
}

void guard_variables(const Step& step) {
  const ir::Node& node = step.node();
  if (node.op != Op::var && node.op != Op::read && node.op != Op::write) return;
  // One that is declared in a loop has the same registers in each round.
  const ir::Id variable = node.op == Op::var
                              ? static_cast<ir::Id>(&node - step.run.program.function.nodes.data())
                              : node.operands[0];
  if (node.op == Op::read && !is_sum(step, variable)) return;
  for (const Stamp& product : step.subgroup.products) {
    if (std::ranges::count(variables_of(step, product), variable) > 0)
      report_busy(step, product, variable, node.op == Op::read ? "reads it" : "writes it");
  }
}

}  // namespace lanewise::check
