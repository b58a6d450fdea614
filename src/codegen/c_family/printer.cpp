#include "codegen/c_family/printer.h"

#include "base/fail.h"
#include "base/join.h"
#include "codegen/c_family/expressions.h"
#include "ir/analysis/inputs.h"

namespace lanewise::codegen {
namespace {

using ir::Id;
using ir::Node;
using ir::Op;

/// For each node, whether the index of some access is computed from it.
std::vector<bool> find_index_parts(const ir::Function& function) {
  std::vector<Id> indices;
  ir::walk(function, function.body, [&](Id id) {
    for (const ir::MemoryUse& use : ir::memory_uses(function[id])) {
      if (use.index != ir::no_id) indices.push_back(use.index);
    }
  });
  return ir::find_inputs(function, std::move(indices));
}

/// For each node, whether it is a variable that a matrix unit uses in the background.
std::vector<bool> find_pinned(const ir::Function& function) {
  std::vector<bool> is_pinned(function.size());
  ir::walk(function, function.body, [&](Id id) {
    if (function[id].op != Op::multiply_async) return;
    for (const Id operand : function[id].operands)
      is_pinned[operand] = function[operand].op == Op::var;
  });
  return is_pinned;
}

class Printer {
 public:
  Printer(const ir::Function& function, const CDialect& dialect)
      : function_(function),
        dialect_(dialect),
        interface_(ir::interface_of(function)),
        feeds_index_(find_index_parts(function)),
        is_pinned_(find_pinned(function)),
        names_(function.size()) {}

  std::string run() {
    text_ = dialect_.heading(interface_) + " {\n";
    for (const std::string& statement : dialect_.prologue(interface_)) line("{}", statement);
    declare_arrays();
    for (const Id id : ir::used_leaves(function_)) names_[id] = leaf_name(function_[id]);
    print(function_.body);
    return std::move(text_) + "}\n";
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::vformat(text_of_format(format), fmt::make_format_args(args...));
    text_ += '\n';
  }

  std::string buffer_name(size_t symbol) const {
    const ir::Symbol& buffer = function_.signature.symbols[symbol];
    if (buffer.kind == ir::SymbolKind::view) return buffer.name + "_data";
    return fmt::format("{}_array{}", buffer.name, symbol);
  }

  void declare_arrays() {
    const std::vector<ir::Symbol>& symbols = function_.signature.symbols;
    for (size_t i = 0; i < symbols.size(); ++i) {
      if (!interface_.usage[i].is_read && !interface_.usage[i].is_written) continue;
      if (symbols[i].kind == ir::SymbolKind::shared_array) {
        line("{}", dialect_.shared_array(symbols[i], buffer_name(i)));
      } else if (symbols[i].kind == ir::SymbolKind::private_array) {
        line("{} {}[{}];", stored_as(symbols[i].dtype), buffer_name(i), symbols[i].count);
      }
    }
  }

  std::string leaf_name(const Node& leaf) {
    if (ir::is_argument(leaf.op)) return interface_.slot_of(leaf).name;
    if (leaf.op == Op::constant) {
      std::string element = c_literal(leaf.type.dtype, leaf.attributes.bits);
      if (leaf.type.width == 1) return element;
      return dialect_.make_vector(leaf.type, join(std::vector(leaf.type.width, element), ", "));
    }
    std::string name(ir::info(leaf.op).name);
    if (leaf.op == Op::group_id || leaf.op == Op::group_count)
      name += fmt::format("_{}", "xyz"[leaf.attributes.axis]);
    line("const i32 {} = {};", name, dialect_.launch_value(leaf));
    return name;
  }

  const std::string& new_name(Id id) { return names_[id] = fmt::format("v{}", next_number_++); }

  bool widens_computed(const Node& node) const {
    if (node.op != Op::cast || !is_integer(node.type.dtype)) return false;
    const Node& from = function_[node.operands[0]];
    return is_signed_integer(from.type.dtype) && from.type.bytes() < node.type.bytes() &&
           ir::info(from.op).effect != ir::Effect::leaf;
  }

  void print(const ir::Region& region) {
    for (const Id id : region) {
      const Node& node = function_[id];
      std::vector<CValue> in;
      for (const Id operand : node.operands)
        in.push_back({names_[operand], function_[operand].type});
      if (widens_computed(node) && (feeds_index_[id] || in[0].type.dtype == i32))
        in[0].text = dialect_.before_widening(in[0]);
      if (ir::has_regions(node.op)) {
        print_control(id, in);
      } else if (ir::accesses_memory(node.op)) {
        print_access(id, in);
      } else if (ir::is_extension(node.op)) {
        print_extension(id, in);
      } else {
        if (node.op == Op::read) pin(node.operands[0]);
        print_plain(id, in);
        if (node.op == Op::var || node.op == Op::write)
          pin(node.op == Op::var ? id : node.operands[0]);
      }
    }
  }

  void pin(Id variable) {
    if (is_pinned_[variable])
      line("{};", dialect_.pin({names_[variable], function_[variable].type}));
  }

  void print_extension(Id id, const std::vector<CValue>& in) {
    const Node& node = function_[id];
    if (node.type.width > 0) line("{} {};", dialect_.type_name(node.type), new_name(id));
    CExtension call{node, in, {}, {names_[id], node.type}};
    for (const ir::MemoryUse& use : ir::memory_uses(node))
      call.addresses.push_back(address_of(use));
    line("{};", dialect_.extension(call));
  }

  void print_plain(Id id, const std::vector<CValue>& in) {
    const Node& node = function_[id];
    switch (node.op) {
      case Op::var: return line("{} {} = {};", node.type.dtype, new_name(id), in[0].text);
      case Op::write: return line("{} = {};", in[0].text, in[1].text);
      case Op::break_if: return line("if ({}) break;", in[0].text);
      case Op::return_if: return line("if ({}) return;", in[0].text);
      default: break;
    }
    const std::string value = expression(node, in);
    if (node.type.width == 0) return line("{};", value);
    line("const {} {} = {};", dialect_.type_name(node.type), new_name(id), value);
  }

  std::string expression(const Node& node, const std::vector<CValue>& in) const {
    switch (node.op) {
      case Op::read: return in[0].text;
      case Op::pack: return dialect_.make_vector(node.type, join(in, ", ", &CValue::text));
      case Op::swizzle: return fmt::format("{}.{}", in[0].text, "xyzw"[node.attributes.picks[0]]);
      default: break;
    }
    const std::string intrinsic = dialect_.intrinsic(node, in);
    return intrinsic.empty() ? c_operator(node, in) : intrinsic;
  }

  CAddress address_of(const ir::MemoryUse& use) const {
    const ir::Symbol& buffer = function_.signature.symbols[use.symbol];
    std::string pointer = buffer_name(use.symbol);
    if (use.index == ir::no_id) return {pointer, buffer};
    const ir::SplitIndex index = ir::split_index(function_, use.index);
    if (function_.constant(index.base) != 0) pointer += " + " + names_[index.base];
    if (index.offset != 0) {
      pointer += fmt::format(" {} {}", index.offset < 0 ? '-' : '+', std::abs(index.offset));
    }
    return {pointer, buffer};
  }

  void print_access(Id id, const std::vector<CValue>& in) {
    const Node& node = function_[id];
    const CAddress address = address_of(ir::memory_uses(node)[0]);
    const std::string type = dialect_.type_name(node.type);
    if (ir::is_atomic(node.op)) {
      if (node.type.width > 0) line("{} {};", type, new_name(id));
      return line("{};", dialect_.atomic(node, address, {in.begin() + 1, in.end()}, names_[id]));
    }
    const bool is_masked = function_.constant(node.operands[1]) != 1;
    const std::string guard = is_masked ? fmt::format("if ({}) ", in[1].text) : "";
    if (node.op == Op::store) return line("{}{};", guard, dialect_.store(node, address, in[2]));
    const std::string loaded = dialect_.load(node, address);
    if (!is_masked) return line("const {} {} = {};", type, new_name(id), loaded);
    line("{} {} = {};", type, new_name(id), in[2].text);
    line("{}{} = {};", guard, names_[id], loaded);
  }

  void print_control(Id id, const std::vector<CValue>& in) {
    const Node& node = function_[id];
    if (node.op == Op::when) {
      line("if ({}) {{", in[0].text);
    } else if (node.op == Op::loop) {
      line("while (true) {{");
    } else {
      if (node.attributes.unroll > 0) line("#pragma unroll {}", node.attributes.unroll);
      line("for ({0} {1} = {2}; {1} {3} {4}; {1} += {5}) {{", node.type.dtype, new_name(id),
           in[0].text, ir::counts_down(function_, node) ? '>' : '<', in[1].text, in[2].text);
    }
    print_nested(node.regions[0]);
    if (!node.regions[1].empty()) line("}} else {{");
    print_nested(node.regions[1]);
    line("}}");
  }

  void print_nested(const ir::Region& region) {
    ++depth_;
    print(region);
    --depth_;
  }

  const ir::Function& function_;
  const CDialect& dialect_;
  ir::Interface interface_;
  std::vector<bool> feeds_index_;
  std::vector<bool> is_pinned_;
  std::vector<std::string> names_;
  std::string text_;
  size_t depth_ = 1;
  int next_number_ = 0;
};

}  // namespace

std::string print_c(const ir::Function& function, const CDialect& dialect) {
  return Printer(function, dialect).run();
}

}  // namespace lanewise::codegen
