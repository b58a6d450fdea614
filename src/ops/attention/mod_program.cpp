#include "ops/attention/mod_program.h"

#include <algorithm>
#include <map>
#include <utility>

#include <lanewise/dsl.h>
#include <lanewise/ops/attention.h>

#include "base/fail.h"
#include "dsl/trace.h"

namespace lanewise::ops {
namespace {

using ir::Op;

/// Functions compute in bool, i32, i64 and f32, so an array's element is converted to one of them.
DType computed_as(DType stored) {
  if (!is_integer(stored)) return stored == boolean ? boolean : f32;
  return size_of(stored) < 4 || stored == i32 ? i32 : i64;
}

/// Traces a function into a kernel that is never compiled, and reads the program off its IR. In
/// that kernel, the arguments and the arrays' elements are scalar parameters.
class ModRecorder {
 public:
  explicit ModRecorder(ModKind kind)
      : trace_(kind == ModKind::score ? "score_mod" : "mask_mod", target_),
        outer_(std::exchange(current(), this)) {
    trace_.promotes = true;
  }
  ModRecorder(const ModRecorder&) = delete;
  ModRecorder& operator=(const ModRecorder&) = delete;
  ~ModRecorder() { current() = outer_; }

  static ModRecorder& at(SourceLocation where) {
    if (current() != nullptr && &current()->trace_ == &dsl::Trace::at(where)) return *current();
    fail(ErrorCode::invalid_kernel, "{}:{}: element_of() works only in a score_mod or a mask_mod",
         where.file, where.line);
  }

  ModProgram record(ModKind kind, const std::function<Val(std::span<const Val>)>& function) {
    std::vector<Val> inputs;
    for (int i = 0; i < ModProgram::input_count; ++i) {
      // The bit mask tells the language that an index is not negative, which simplifies `//`.
      inputs.push_back(i == ModProgram::score ? placeholder(f32) : placeholder(i32) & INT32_MAX);
      add(trace_.unwrap(inputs[i]), {Op::scalar, inputs[i].dtype(), {}, 0, 1 << i});
    }
    const Val result = function(std::span(inputs).subspan(kind == ModKind::score ? 0 : 1));
    if ((result.dtype() == boolean) != (kind == ModKind::mask)) {
      trace_.reject(fmt::format("the function must return {}, but returned {}",
                                kind == ModKind::mask ? "a bool" : "a number", result.dtype()));
    }
    const ir::Id last = trace_.unwrap(kind == ModKind::mask ? result : cast(result, f32));
    follow_variables();
    program_.result = step_of(last);
    return std::move(program_);
  }

  Val read(int array, DType dtype, std::span<const Val> indices) {
    Read read{array, {}};
    for (const Val& index : indices) {
      if (!is_integer(index.dtype()))
        trace_.reject(fmt::format("an index must be an integer, but got {}", index.dtype()));
      read.indices.push_back(trace_.unwrap(index));
    }
    const auto known = std::ranges::find(reads_, read, &decltype(reads_)::value_type::second);
    if (known != reads_.end()) return trace_.wrap(known->first);
    const Val element = placeholder(computed_as(dtype));
    reads_.emplace(trace_.unwrap(element), std::move(read));
    return element;
  }

  /// The number of a tensor that a C++ function reads.
  int number_of(const Tensor& tensor) {
    const auto is_same = [&](const Tensor& other) {
      return other.buffer() == tensor.buffer() && other.data() == tensor.data() &&
             other.dtype() == tensor.dtype() && other.shape() == tensor.shape() &&
             other.strides() == tensor.strides();
    };
    const auto number = std::ranges::find_if(tensors, is_same) - tensors.begin();
    if (number == std::ssize(tensors)) tensors.push_back(tensor);
    return static_cast<int>(number);
  }

  std::vector<Tensor> tensors;

 private:
  struct Read {
    int array;
    std::vector<ir::Id> indices;

    bool operator==(const Read&) const = default;
  };

  static ModRecorder*& current() {
    thread_local ModRecorder* innermost = nullptr;
    return innermost;
  }

  Val placeholder(DType dtype) {
    return trace_.kernel().scalar(fmt::format("value_{}", placeholders_++), dtype, {});
  }

  /// Resolves each read of a `Var` to the value that was last written, and refuses other
  /// statements.
  void follow_variables() {
    const ir::Function& function = trace_.builder().function();
    for (ir::Id id = 0; id < function.size(); ++id) {
      const ir::Node& node = function[id];
      if (node.op == Op::var || node.op == Op::write) {
        aliases_[node.op == Op::var ? id : node.operands[0]] = node.operands.back();
      } else if (node.op == Op::read) {
        aliases_[id] = aliases_.at(node.operands[0]);
      } else if (ir::info(node.op).effect == ir::Effect::statement) {
        refuse_node(node);
      }
    }
  }

  [[noreturn]] void refuse_node(const ir::Node& node) {
    trace_.builder().function().reject(
        node.origin, fmt::format("the function computes one element from its arguments and from "
                                 "arrays, so it cannot use {}; choose between values with select()",
                                 ir::info(node.op).name));
  }

  int step_of(ir::Id id) {
    if (const auto known = steps_.find(id); known != steps_.end()) return known->second;
    if (const auto alias = aliases_.find(id); alias != aliases_.end())
      return step_of(alias->second);
    const ir::Node& node = trace_.builder()[id];
    const auto read = reads_.find(id);
    const bool is_read = read != reads_.end();
    const bool is_plain = node.op == Op::constant || node.op == Op::bitcast ||
                          (ir::is_elementwise(node.op) && node.op != Op::look_up_bytes);
    if (!is_read && (!is_plain || node.type.width != 1)) refuse_node(node);
    ModProgram::Step step{is_read ? Op::load : node.op,
                          node.type.dtype,
                          {},
                          is_read ? read->second.array : node.attributes.bits};
    for (const ir::Id operand : is_read ? read->second.indices : node.operands) {
      step.operands.push_back(step_of(operand));
      step.inputs |= program_.steps[step.operands.back()].inputs;
    }
    return add(id, std::move(step));
  }

  int add(ir::Id id, ModProgram::Step step) {
    program_.steps.push_back(std::move(step));
    return steps_[id] = static_cast<int>(program_.steps.size()) - 1;
  }

  /// For a GPU, exp and its kin are single ops. The replay expands them if it is for a CPU.
  Target target_{.simt = true};
  dsl::Trace trace_;
  ModRecorder* outer_;
  int placeholders_ = 0;
  std::map<ir::Id, Read> reads_;
  std::map<ir::Id, ir::Id> aliases_;
  std::map<ir::Id, int> steps_;
  ModProgram program_;
};

AttentionMod traced(ModKind kind, const std::function<Val(std::span<const Val>)>& function) {
  ModRecorder recorder(kind);
  auto program = std::make_shared<const ModProgram>(recorder.record(kind, function));
  return {std::move(program), std::move(recorder.tensors)};
}

}  // namespace

bool ModProgram::loads_per_key() const {
  return std::ranges::any_of(steps,
                             [](const Step& s) { return s.op == Op::load && s.is_per_key(); });
}

ModProgram trace_mod(ModKind kind, const std::function<Val(std::span<const Val>)>& function) {
  return ModRecorder(kind).record(kind, function);
}

Val read_mod_array(int array, DType dtype, std::span<const Val> indices, SourceLocation where) {
  return ModRecorder::at(where).read(array, dtype, indices);
}

}  // namespace lanewise::ops

namespace lanewise {

AttentionMod ScoreMod::trace(const Function& function) {
  if (!function) return {};
  return ops::traced(ops::ModKind::score,
                     [&](auto in) { return function(in[0], in[1], in[2], in[3], in[4]); });
}

AttentionMod MaskMod::trace(const Function& function) {
  if (!function) return {};
  return ops::traced(ops::ModKind::mask,
                     [&](auto in) { return function(in[0], in[1], in[2], in[3]); });
}

Val element_of(const Tensor& tensor, const std::vector<Val>& indices, SourceLocation where) {
  ops::ModRecorder& recorder = ops::ModRecorder::at(where);
  if (!tensor.defined()) dsl::Trace::at(where).reject("element_of() got an undefined tensor");
  if (std::ssize(indices) != tensor.rank()) {
    dsl::Trace::at(where).reject(fmt::format("a tensor of the shape {} takes {} indices, not {}",
                                             tensor.shape(), tensor.rank(), indices.size()));
  }
  return recorder.read(recorder.number_of(tensor), tensor.dtype(), indices);
}

}  // namespace lanewise
