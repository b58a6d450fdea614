#include "codegen/c_family/metal_dialect.h"

#include <array>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/join.h"
#include "codegen/c_family/metal_intrinsics.h"
#include "codegen/source.h"
#include "ir/analysis/view_barriers.h"

namespace lanewise::codegen {
namespace {

using ir::Op;
using ir::SymbolKind;

constexpr std::string_view metal_prelude = R"(#include <metal_stdlib>
using namespace metal;

#if defined(__FAST_MATH__) || defined(__RELAXED_MATH__)
#error "Compile this with -fno-fast-math: it depends on NaN, infinities and exact rounding."
#endif
#pragma STDC FP_CONTRACT OFF

using i8 = int8_t;
using i16 = short;
using i32 = int;
using i64 = long;
using u8 = uchar;
using u16 = ushort;
using u32 = uint;
using u64 = ulong;
using f16 = u16;
using bf16 = u16;
using f32 = float;

template <class To, class From>
inline To as(From from) {
  return as_type<To>(from);
}
)";

/// The attribute that gives an id or a size of the launch. It is also the parameter's name.
std::string_view attribute_of(Op op) {
  switch (op) {
    case Op::thread_id: return "thread_index_in_threadgroup";
    case Op::lane_id: return "thread_index_in_simdgroup";
    case Op::subgroup_id: return "simdgroup_index_in_threadgroup";
    case Op::group_size: return "threads_per_threadgroup";
    case Op::group_id: return "threadgroup_position_in_grid";
    case Op::group_count: return "threadgroups_per_grid";
    default: return "";
  }
}

bool has_axes(Op op) { return op >= Op::group_size; }

std::string arguments_type(const ir::Signature& signature) {
  return entry_name(signature) + "_arguments";
}

/// A word that holds several elements goes as a vector of them. As a scalar of another type it
/// would break C++'s aliasing rule, which vectors are free of.
ir::Type accessed_as(ir::Type type, const ir::Symbol& buffer) {
  const int size = size_of(buffer.dtype);
  if (type.width > 1 || type.bytes() <= size) return type;
  return {unsigned_of_size(size), type.bytes() / size};
}

}  // namespace

MetalDialect::MetalDialect(const ir::Function& function)
    : function_(function), orders_views_(ir::barriers_that_order_views(function)) {}

std::string MetalDialect::heading(const ir::Interface& interface) const {
  const ir::Signature& signature = function_.signature;
  std::string text = std::string(metal_prelude) + metal_helpers(function_);
  if (!interface.values().empty()) {
    const auto field = [](const ir::Slot& slot) {
      return fmt::format("  {} {};\n", slot.dtype, slot.name);
    };
    text += fmt::format("\nstruct {} {{\n{}}};\n", arguments_type(signature),
                        join(interface.values(), "", field));
  }
  return fmt::format("{}\n[[kernel, max_total_threads_per_threadgroup({})]] void {}(\n    {})",
                     text, signature.max_threads, entry_name(signature),
                     join(parameters(interface), ",\n    "));
}

std::vector<std::string> MetalDialect::parameters(const ir::Interface& interface) const {
  const ir::Signature& signature = function_.signature;
  std::vector<std::string> list;
  for (const ir::Slot& slot : interface.pointers()) {
    list.push_back(fmt::format(
        "{}{} {}* {} [[buffer({})]]", interface.usage[slot.symbol].is_written ? "" : "const ",
        qualifiers(signature.symbols[slot.symbol]), stored_as(slot.dtype), slot.name, list.size()));
  }
  if (!interface.values().empty()) {
    list.push_back(fmt::format("constant {}& arguments [[buffer({})]]", arguments_type(signature),
                               list.size()));
  }
  if (signature.shared_bytes > 0 || signature.has_dynamic_shared()) {
    list.emplace_back("threadgroup uint4* shared_memory [[threadgroup(0)]]");
  }
  std::set<Op> used;
  for (const ir::Id id : ir::used_leaves(function_)) used.insert(function_[id].op);
  for (const Op op : used) {
    if (attribute_of(op).empty()) continue;
    list.push_back(fmt::format("uint{0} {1} [[{1}]]", has_axes(op) ? "3" : "", attribute_of(op)));
  }
  return list;
}

std::vector<std::string> MetalDialect::prologue(const ir::Interface& interface) const {
  std::vector<std::string> statements;
  for (const ir::Slot& slot : interface.values()) {
    statements.push_back(fmt::format("const {0} {1} = arguments.{1};", slot.dtype, slot.name));
  }
  return statements;
}

std::string MetalDialect::shared_array(const ir::Symbol& array, const std::string& name) const {
  return fmt::format("threadgroup {0}* const {1} = (threadgroup {0}*)(shared_memory + {2});",
                     stored_as(array.dtype), name, array.offset / ir::max_alignment);
}

std::string MetalDialect::vector_type(ir::Type type) const {
  if (type.dtype == f32) return fmt::format("float{}", type.width);
  constexpr std::array names{"char", "short", "int", "long"};
  return fmt::format("{}{}{}", is_signed_integer(type.dtype) ? "" : "u",
                     names.at(ceil_log2(size_of(type.dtype))), type.width);
}

std::string MetalDialect::make_vector(ir::Type type, const std::string& elements) const {
  return fmt::format("{}({})", vector_type(type), elements);
}

std::string MetalDialect::launch_value(const ir::Node& leaf) const {
  if (!has_axes(leaf.op)) return fmt::format("i32({})", attribute_of(leaf.op));
  return fmt::format("i32({}.{})", attribute_of(leaf.op), "xyz"[leaf.attributes.axis]);
}

std::string MetalDialect::intrinsic(const ir::Node& node, const std::vector<CValue>& in) const {
  if (node.op != Op::barrier && node.op != Op::subgroup_barrier)
    return metal_intrinsic(function_, node, in);
  return fmt::format("{}_barrier(mem_flags::mem_threadgroup{})",
                     node.op == Op::barrier ? "threadgroup" : "simdgroup",
                     orders_views_.contains(&node) ? " | mem_flags::mem_device" : "");
}

std::string MetalDialect::qualifiers(const ir::Symbol& buffer) const {
  if (buffer.kind == SymbolKind::shared_array) return "threadgroup";
  if (buffer.kind == SymbolKind::private_array) return "thread";
  // Metal takes it that no two buffer arguments overlap.
  return function_.signature.is_aliased(buffer) ? "volatile device" : "device";
}

std::string MetalDialect::place(ir::Type type, const CAddress& address,
                                std::string_view constness) const {
  if (type == ir::Type{stored_as(address.buffer.dtype), 1})
    return fmt::format("*({})", address.pointer);
  return fmt::format("*({}{} {}*)({})", constness, qualifiers(address.buffer), type_name(type),
                     address.pointer);
}

std::string MetalDialect::load(const ir::Node& node, const CAddress& address) const {
  const ir::Type moved = accessed_as(node.type, address.buffer);
  const std::string value = place(moved, address, "const ");
  return moved == node.type ? value : fmt::format("as<{}>({})", node.type.dtype, value);
}

std::string MetalDialect::store(const ir::Node& /*node*/, const CAddress& address,
                                const CValue& value) const {
  const ir::Type moved = accessed_as(value.type, address.buffer);
  return fmt::format(
      "{} = {}", place(moved, address, ""),
      moved == value.type ? value.text : fmt::format("as<{}>({})", type_name(moved), value.text));
}

std::string MetalDialect::atomic(const ir::Node& node, const CAddress& address,
                                 const std::vector<CValue>& in, const std::string& result) const {
  const DType dtype = address.buffer.dtype;
  const bool is_shared = address.buffer.kind == SymbolKind::shared_array;
  std::string_view type = dtype == i32 ? "int" : "uint";
  if (dtype == f32 && !is_shared) type = "float";
  std::vector<CValue> operands = in;
  operands.insert(operands.begin(),
                  {fmt::format("({}{} atomic_{}*)({})", node.op == Op::atomic_load ? "const " : "",
                               qualifiers(address.buffer), type, address.pointer)});
  const std::string call = metal_atomic(node, address.buffer, std::move(operands));
  return node.op == Op::atomic_store ? call : fmt::format("{} = {}", result, call);
}

std::string MetalDialect::extension(const CExtension& call) const {
  return fmt::format("{} = {}", call.result.text, metal_mma(call.node, call.in));
}

}  // namespace lanewise::codegen
