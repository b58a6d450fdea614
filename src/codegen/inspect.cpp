#include <algorithm>

#include <lanewise/codegen/inspect.h>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/join.h"
#include "codegen/source.h"
#include "ir/analysis/interface.h"
#include "ir/passes/passes.h"
#include "ir/print.h"
#include "ir/requirement.h"

namespace lanewise {
namespace {

ir::Function prepared(const KernelDef& kernel, const Target& target) {
  return ir::prepare(kernel.body()->trace(target), target);
}

ParameterInfo describe(const ir::Symbol& symbol, const ir::Usage& usage) {
  if (symbol.kind == ir::SymbolKind::scalar) return {symbol.name, "scalar", symbol.dtype};
  return {.name = symbol.name,
          .kind = std::string(ir::name_of(symbol.access)),
          .dtype = symbol.dtype,
          .rank = symbol.rank,
          .layout = std::string(ir::name_of(symbol.layout)),
          .alignment = symbol.alignment,
          .is_read = usage.is_read,
          .is_written = usage.is_written};
}

SlotInfo describe(const ir::Slot& slot, const ir::Signature& signature) {
  std::string_view role = ir::info(slot.source).name;
  if (slot.is_pointer()) role = "pointer";
  if (slot.source == ir::Op::scalar) role = "value";
  if (slot.is_tensor_map()) role = "tensor_map";
  const ir::Box box = slot.is_tensor_map() ? signature.boxes[slot.axis] : ir::Box{};
  return {.name = slot.name,
          .parameter = signature.symbols[slot.symbol].name,
          .role = std::string(role),
          .axis = slot.axis,
          .dtype = slot.dtype,
          .offset = slot.offset,
          .size = slot.size,
          .box_rows = box.rows,
          .box_row_bytes = box.row_bytes};
}

void assign_metal_buffers(const ir::Interface& interface, KernelInfo& info) {
  const int pointers = static_cast<int>(interface.pointers().size());
  const int pointer_bytes = pointers * static_cast<int>(sizeof(void*));
  for (int i = 0; i < std::ssize(info.slots); ++i) {
    SlotInfo& slot = info.slots[i];
    slot.buffer = std::min(i, pointers);
    slot.offset = i < pointers ? 0 : slot.offset - pointer_bytes;
  }
  // Padded as a struct with any members may be.
  info.argument_bytes = static_cast<int>(round_up(info.argument_bytes - pointer_bytes, 8));
}

}  // namespace

std::string kernel_ir(const KernelDef& kernel, const Target& target) {
  return ir::to_string(prepared(kernel, target));
}

std::vector<std::string> pass_names(const Target& target) {
  std::vector<std::string> names;
  for (const ir::Pass& pass : ir::lowering_passes(target)) names.emplace_back(pass.name);
  return names;
}

std::string kernel_ir_after(const KernelDef& kernel, const Target& target, std::string_view pass) {
  ir::Function function = prepared(kernel, target);
  for (const ir::Pass& next : ir::lowering_passes(target)) {
    function = next.run(function, target);
    if (next.name == pass) return ir::to_string(function);
  }
  refuse("'{}' is not a pass; the passes for {} are {}", pass, target.name,
         join(pass_names(target), ", "));
}

std::string kernel_source(const KernelDef& kernel, const Target& target) {
  return codegen::emit(ir::lower(prepared(kernel, target), target), target).text;
}

KernelInfo kernel_info(const KernelDef& kernel, const Target& target) {
  const ir::Function function = ir::lower(prepared(kernel, target), target);
  const ir::Signature& signature = function.signature;
  const ir::Interface interface = ir::interface_of(function);
  KernelInfo info{.entry = codegen::entry_name(signature),
                  .launch = signature.launch,
                  .threads = signature.threads,
                  .max_threads = signature.max_threads,
                  .cluster_size = signature.cluster_size,
                  .shared_bytes = signature.shared_bytes,
                  .has_dynamic_shared = signature.has_dynamic_shared(),
                  .index_type = signature.index_type};
  for (size_t i = 0; i < signature.symbols.size(); ++i) {
    const ir::Symbol& symbol = signature.symbols[i];
    if (symbol.is_parameter()) info.parameters.push_back(describe(symbol, interface.usage[i]));
    if (symbol.kind == ir::SymbolKind::private_array) {
      info.private_bytes += static_cast<int>(symbol.bytes());
    }
  }
  if (target.language == SourceLanguage::llvm)
    info.saved_bytes = codegen::emit(function, target).saved_bytes;
  for (const ir::Slot& slot : interface.slots) info.slots.push_back(describe(slot, signature));
  info.argument_bytes = interface.argument_bytes;
  if (target.language == SourceLanguage::metal) assign_metal_buffers(interface, info);
  for (const ir::Requirement& requirement : signature.requirements) {
    info.requirements.push_back({ir::to_string(requirement, signature), requirement.message});
  }
  ir::walk(function, function.body,
           [&](ir::Id id) { ++info.op_counts[std::string(ir::info(function[id].op).name)]; });
  return info;
}

}  // namespace lanewise
