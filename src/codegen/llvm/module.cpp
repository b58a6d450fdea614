#include "codegen/llvm/module.h"

#include <map>
#include <set>

#include "base/arithmetic.h"
#include "codegen/llvm/regions.h"
#include "ir/analysis/phases.h"

namespace lanewise::codegen {
namespace llvm {
namespace {

using ir::Id;
using ir::Op;

/// Writes one group's work: each phase is a loop over its subgroups.
class GroupEmitter {
 public:
  explicit GroupEmitter(Subgroup& subgroup)
      : subgroup_(subgroup),
        out_(subgroup.out),
        function_(subgroup.function),
        regions_(subgroup),
        plan_(ir::split_at_barriers(function_)) {}

  void emit() { emit(plan_.steps); }
  int saved_bytes() const { return saved_bytes_; }

 private:
  void emit(const std::vector<ir::GroupStep>& steps) {
    for (const ir::GroupStep& step : steps) {
      if (step.control == ir::no_id) {
        emit_phase(step);
        continue;
      }
      // All subgroups agree, so the first speaks for them.
      subgroup_.number = int32(0);
      restore(step.inputs);
      regions_.emit_control(step.control, [&](int which) { emit(step.nested.at(which)); });
    }
  }

  void emit_phase(const ir::GroupStep& step) {
    const ir::Signature& signature = function_.signature;
    const Value threads =
        signature.threads ? int32(*signature.threads) : Value{"%threads", {"i32"}};
    const auto emit_subgroup = [&](const Value& number) {
      subgroup_.number = number;
      if (!signature.has_full_subgroups() && signature.max_threads > 1) {
        const Value numbers = subgroup_.thread_numbers();
        subgroup_.mask = out_.compare("icmp slt", numbers, out_.repeat(threads, subgroup_size));
      }
      restore(step.inputs);
      regions_.emit(step.phase);
      save(step.phase);
      subgroup_.mask.reset();
    };
    if (signature.max_threads <= subgroup_size) return emit_subgroup(int32(0));
    const Value padded = out_.binary("add", threads, int32(subgroup_size - 1));
    out_.count(int32(0), out_.binary("udiv", padded, int32(subgroup_size)), emit_subgroup);
  }

  void restore(const std::vector<Id>& inputs) {
    for (const Id id : inputs) {
      const ir::Node& node = function_[id];
      if (plan_.carries[id] == ir::Carry::saved) {
        const Value value =
            out_.load(subgroup_.shape_of(id), saved_at(id), size_of(node.type.dtype));
        subgroup_.first_lanes[id].reset();
        if (node.op == Op::var) out_.store(value, regions_.slot_of(id), 64);
        if (node.op != Op::var) subgroup_.values[id] = value;
      } else if (ir::info(node.op).effect == ir::Effect::pure) {
        regions_.emit(id);
      }
    }
  }

  void save(const ir::Region& phase) {
    std::set<Id> changed;
    ir::walk(function_, phase, [&](Id id) {
      changed.insert(function_[id].op == Op::write ? function_[id].operands[0] : id);
    });
    for (const Id id : changed) {
      if (plan_.carries[id] != ir::Carry::saved) continue;
      Value value = subgroup_.values[id];
      if (function_[id].op == Op::var) value = out_.load(subgroup_.shape_of(id), value, 64);
      out_.store(value, saved_at(id), size_of(function_[id].type.dtype));
    }
  }

  /// Where the current subgroup keeps a value between phases.
  Value saved_at(Id id) {
    const int bytes = function_[id].type.bytes() * subgroup_.lanes_of(id);
    const auto [known, is_new] = offsets_.try_emplace(id, saved_bytes_);
    if (is_new) {
      const int64_t subgroups = ceil_div(function_.signature.max_threads, subgroup_size);
      saved_bytes_ += static_cast<int>(round_up(bytes * subgroups, 64));
    }
    const Value all = out_.offset({"%saved", {"ptr"}}, "i8", int32(known->second));
    return out_.offset(all, "i8", out_.binary("mul nsw", subgroup_.number, int32(bytes)));
  }

  Subgroup& subgroup_;
  Assembler& out_;
  const ir::Function& function_;
  RegionEmitter regions_;
  ir::PhasePlan plan_;
  std::map<Id, int> offsets_;
  int saved_bytes_ = 0;
};

void define_group_ids(Assembler& out, const Value& group) {
  Value rest = group;
  for (int axis = 0; axis < 3; ++axis) {
    const Value count = out.convert("zext", {fmt::format("%groups.{}", axis), {"i32"}}, {"i64"});
    out.statement("%group.{} = trunc {} to i32", axis, out.binary("urem", rest, count).typed());
    rest = out.binary("udiv", rest, count);
  }
}

constexpr std::string_view launch_parameters =
    "i32 %groups.0, i32 %groups.1, i32 %groups.2, i32 %threads, i64 %first, i64 %last, "
    "ptr noalias %shared, ptr noalias %saved";

/// The entry unpacks the arguments for an inner function, whose parameters can promise that views
/// do not alias.
std::string assemble(const Subgroup& subgroup, const std::string& entry) {
  std::string parameters(launch_parameters);
  std::string unpacking;
  for (const ir::Slot& slot : subgroup.interface.slots) {
    const std::string_view type = slot.is_pointer() ? "ptr" : element_of(slot.dtype);
    const bool is_exclusive =
        slot.is_pointer() && subgroup.interface.usage[slot.symbol].is_exclusive;
    parameters += fmt::format(", {} {}%{}", type, is_exclusive ? "noalias " : "", slot.name);
    unpacking += fmt::format(
        "  %{0}.at = getelementptr i8, ptr %arguments, i32 {1}\n"
        "  %{0} = load {2}, ptr %{0}.at, align 1\n",
        slot.name, slot.offset, type);
  }
  return fmt::format(
      "define void @{entry}(ptr %arguments, {launch}) nounwind {{\n{unpacking}"
      "  call void @run_groups({parameters})\n  ret void\n}}\n\n"
      "define internal void @run_groups({parameters}) #0 {{\n{body}  ret "
      "void\n}}\n\n{declarations}\n"
      "attributes #0 = {{ nounwind \"min-legal-vector-width\"=\"{bits}\" "
      "\"prefer-vector-width\"=\"{bits}\" }}\n",
      fmt::arg("entry", entry), fmt::arg("launch", launch_parameters),
      fmt::arg("unpacking", unpacking), fmt::arg("parameters", parameters),
      fmt::arg("body", subgroup.out.body()), fmt::arg("declarations", subgroup.out.declarations()),
      fmt::arg("bits", 8 * subgroup.target.vector_bytes));
}

}  // namespace
}  // namespace llvm

Source emit_llvm(const ir::Function& lowered, const Target& target) {
  llvm::Subgroup subgroup(lowered, target);
  llvm::GroupEmitter group(subgroup);
  subgroup.out.count({"%first", {"i64"}}, {"%last", {"i64"}}, [&](const llvm::Value& number) {
    llvm::define_group_ids(subgroup.out, number);
    group.emit();
  });
  const std::string entry = entry_name(lowered.signature);
  // Kernels with equal text share one binary, and this may be all that tells two apart.
  const std::string note = fmt::format("; %saved holds {} bytes\n", group.saved_bytes());
  return {note + llvm::assemble(subgroup, entry), entry, group.saved_bytes()};
}

}  // namespace lanewise::codegen
