#include "ops/attention/mod.h"

#include <algorithm>

#include <fmt/format.h>

#include <lanewise/dsl.h>

#include "dsl/trace.h"

namespace lanewise::ops {
namespace {

using ir::Op;
using Step = ModProgram::Step;

/// 1 or -1 if an integer step is plus or minus kv_idx, plus something that is the same for all
/// keys. Otherwise 0.
int direction_of(const ModProgram& program, int number) {
  if (number == ModProgram::key) return 1;
  const Step& step = program.steps[number];
  if (step.dtype != i32 && step.dtype != i64) return 0;
  const auto of = [&](int i) { return direction_of(program, step.operands[i]); };
  if (step.op == Op::cast || step.op == Op::neg) return step.op == Op::neg ? -of(0) : of(0);
  if (step.op != Op::add && step.op != Op::sub) return 0;
  if (!program.steps[step.operands[1]].is_per_key()) return of(0);
  if (program.steps[step.operands[0]].is_per_key()) return 0;
  return step.op == Op::sub ? -of(1) : of(1);
}

/// Whether the step converts such an integer, or its magnitude, to f32.
bool is_float_distance(const ModProgram& program, const Step& step) {
  if (step.op != Op::cast || step.dtype != f32) return false;
  const Step& integer = program.steps[step.operands[0]];
  return direction_of(program, (integer.op == Op::abs ? integer : step).operands[0]) != 0;
}

struct LinearBias {
  int slope;
  int distance;
  bool is_subtracted;
};

std::optional<LinearBias> linear_bias_of(const ModProgram& program) {
  const Step& sum = program.steps[program.result];
  if (sum.op != Op::add && sum.op != Op::sub) return std::nullopt;
  const int bias = sum.op == Op::add && sum.operands[1] == ModProgram::score ? 0 : 1;
  const Step& product = program.steps[sum.operands[bias]];
  if (sum.operands[1 - bias] != ModProgram::score || product.op != Op::mul) return std::nullopt;
  for (const int side : {0, 1}) {
    const LinearBias found{product.operands[side], product.operands[1 - side], sum.op == Op::sub};
    if (!program.steps[found.slope].is_per_key() &&
        is_float_distance(program, program.steps[found.distance])) {
      return found;
    }
  }
  return std::nullopt;
}

Val apply_step(const Step& step, const std::vector<Operand>& in) {
  switch (step.op) {
    case Op::constant: {
      dsl::Trace& trace = dsl::Trace::at(SourceLocation::here());
      return trace.wrap(trace.builder().constant({step.dtype, 1}, step.bits));
    }
    case Op::cast: return cast(in[0], step.dtype);
    case Op::bitcast: return bitcast(in[0], step.dtype);
    case Op::select: return select(in[0], in[1], in[2]);
    case Op::exp: return exp(in[0]);
    case Op::exp2: return exp2(in[0]);
    case Op::log: return log(in[0]);
    case Op::log2: return log2(in[0]);
    case Op::sin: return sin(in[0]);
    case Op::cos: return cos(in[0]);
    case Op::pow: return pow(in[0], in[1]);
    default: break;
  }
  const Operand* x = in.data();
  if (in.size() == 1) return dsl::apply(step.op, {x});
  return in.size() == 2 ? dsl::apply(step.op, {x, x + 1}) : dsl::apply(step.op, {x, x + 1, x + 2});
}

/// An index that is always in bounds. A negative one counts from the end, as in Python, and one
/// that is out of range gives the last element. As unsigned numbers, that is the least of three.
Val safe_index(const Val& given, const Val& extent) {
  const DType dtype = given.dtype() == i32 ? extent.dtype() : i64;
  const DType word = unsigned_of_size(size_of(dtype));
  const Val index = cast(cast(given, dtype), word);
  const Val size = cast(extent, word);
  return to_index(min(min(index, index + size), size - 1));
}

Val gather(const View& array, const std::vector<Val>& indices) {
  const int width = std::ranges::max_element(indices, {}, &Val::width)->width();
  std::vector<Val> elements;
  for (int i = 0; i < width; ++i) {
    const auto index = [&](size_t axis) {
      return indices[axis].element(i % indices[axis].width());
    };
    std::optional<View> row(array);
    for (size_t axis = 0; axis + 1 < indices.size(); ++axis) row.emplace((*row)[index(axis)]);
    elements.push_back(row->load(index(indices.size() - 1)));
  }
  return pack(elements);
}

}  // namespace

std::string mod_array_name(std::string_view name, size_t array) {
  return fmt::format("{}_{}", name, array);
}

bool adds_linear_bias(const ModProgram& program) { return linear_bias_of(program).has_value(); }

Mod::Mod(Kernel& k, std::string_view name, const ModForm& form) : program_(form.program.get()) {
  for (const auto& [view, rank] : form.arrays)
    arrays_.push_back(k.in(mod_array_name(name, arrays_.size()), view.dtype, view.spec(rank)));
}

Mod::Row::Row(const Mod& mod, const Query& query)
    : mod_(mod), program_(mod.program()), values_(program_.steps.size()) {
  values_[ModProgram::sequence].emplace(query.sequence);
  values_[ModProgram::head].emplace(query.head);
  values_[ModProgram::query].emplace(query.index);
  for (int i = ModProgram::input_count; i < std::ssize(values_); ++i) {
    if (!program_.steps[i].is_per_key()) values_[i].emplace(evaluate(i, values_, nullptr));
  }
}

Val Mod::Row::result(const Keys& keys, const std::optional<Val>& scores) const {
  return *evaluate(keys, scores)[program_.result];
}

Val Mod::Row::slope() const {
  const LinearBias bias = *linear_bias_of(program_);
  return bias.is_subtracted ? -(*this)[bias.slope] : (*this)[bias.slope];
}

Val Mod::Row::distances(const Keys& keys) const {
  return distance_as_float(program_.steps[linear_bias_of(program_)->distance].operands[0], keys);
}

Mod::Row::Values Mod::Row::evaluate(const Keys& keys, const std::optional<Val>& scores) const {
  Values values = values_;
  if (scores) values[ModProgram::score].emplace(*scores);
  values[ModProgram::key].emplace(keys.positions());
  for (int i = ModProgram::input_count; i < std::ssize(values); ++i) {
    if (!values[i]) values[i].emplace(evaluate(i, values, &keys));
  }
  return values;
}

Val Mod::Row::evaluate(int step, const Values& values, const Keys* keys) const {
  const Step& own = program_.steps[step];
  if (own.op == Op::load) return cast(load(own, values), own.dtype);
  if (is_float_distance(program_, own)) return distance_as_float(own.operands[0], *keys);
  std::vector<Operand> operands;
  for (const int operand : own.operands) operands.emplace_back(*values[operand]);
  return apply_step(own, operands);
}

Val Mod::Row::load(const Step& step, const Values& values) const {
  const View& array = mod_.arrays_[step.bits];
  if (step.operands.empty()) return array.load(0);
  std::vector<Val> indices;
  for (const int operand : step.operands)
    indices.push_back(safe_index(*values[operand], array.extent(static_cast<int>(indices.size()))));
  return gather(array, indices);
}

/// The value at offset 0 of a step that has a direction.
Val Mod::Row::at_first_key(int step, const Keys& keys) const {
  if (values_[step]) return *values_[step];
  if (step == ModProgram::key) return keys.first;
  std::vector<Operand> operands;
  for (const int operand : program_.steps[step].operands)
    operands.emplace_back(at_first_key(operand, keys));
  return apply_step(program_.steps[step], operands);
}

/// Converts only the first key's distance, and adds the constant offsets as floats. That is exact
/// up to 2^24, and it replaces an integer addition and a conversion per score by one FADD.
Val Mod::Row::distance_as_float(int step, const Keys& keys) const {
  const Step& integer = program_.steps[step];
  if (integer.op == Op::abs) return abs(distance_as_float(integer.operands[0], keys));
  const Val first = cast(at_first_key(step, keys), f32);
  const Val offsets = cast(keys.offsets, f32);
  return direction_of(program_, step) > 0 ? first + offsets : first - offsets;
}

}  // namespace lanewise::ops
