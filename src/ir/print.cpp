#include "ir/print.h"

#include "base/fail.h"
#include "base/join.h"
#include "ir/requirement.h"

namespace lanewise::ir {
namespace {

std::string symbol_text(const Symbol& symbol) {
  switch (symbol.kind) {
    case SymbolKind::view:
      return fmt::format("{} {}: {}, rank {}, {}, aligned to {}", name_of(symbol.access),
                         symbol.name, symbol.dtype, symbol.rank, name_of(symbol.layout),
                         symbol.alignment);
    case SymbolKind::scalar: return fmt::format("scalar {}: {}", symbol.name, symbol.dtype);
    case SymbolKind::shared_array:
      return fmt::format("shared {}: {}[{}] at {}", symbol.name, symbol.dtype,
                         symbol.is_dynamic() ? "" : std::to_string(symbol.count), symbol.offset);
    case SymbolKind::private_array:
      return fmt::format("private {}: {}[{}]", symbol.name, symbol.dtype, symbol.count);
  }
  return "";
}

std::string attribute_text(const Node& node) {
  const Attributes& attributes = node.attributes;
  std::vector<std::string> parts;
  if (node.op == Op::atomic_combine || node.op == Op::subgroup_reduce) {
    parts.emplace_back(info(op_of(attributes.combine)).name);
  }
  if (is_atomic(node.op) || node.op == Op::fence) {
    parts.emplace_back(name_of(attributes.order));
    parts.emplace_back(name_of(attributes.scope));
  }
  if (attributes.alignment > 0) parts.push_back(fmt::format("align {}", attributes.alignment));
  if (attributes.cache != CacheHint::normal) parts.emplace_back(name_of(attributes.cache));
  if (attributes.unroll > 0) parts.push_back(fmt::format("unroll {}", attributes.unroll));
  if (attributes.element != u32) parts.emplace_back(name_of(attributes.element));
  if ((is_extension(node.op) || node.op == Op::match) && attributes.bits != 0)
    parts.push_back(std::to_string(attributes.bits));
  if (attributes.is_transposed) parts.emplace_back("transposed");
  if (attributes.is_multicast) parts.emplace_back("multicast");
  for (const Panels& panels : attributes.panels) {
    if (panels.rows == 0) continue;
    parts.push_back(fmt::format("{} rows of {} bytes{}", panels.rows, panels.row_bytes,
                                panels.is_transposed ? " transposed" : ""));
  }
  for (const int pick : attributes.picks) parts.push_back(std::to_string(pick));
  return parts.empty() ? "" : fmt::format(" [{}]", join(parts, ", "));
}

class Printer {
 public:
  explicit Printer(const Function& function) : function_(function), numbers_(function.size()) {}

  std::string run() {
    const Signature& signature = function_.signature;
    text_ =
        fmt::format("kernel {}\n  threads {}{}\n  index {}\n", signature.name,
                    signature.threads ? "" : "up to ", signature.max_threads, signature.index_type);
    if (!signature.variant().empty()) line(1, "variant " + signature.variant());
    for (const Symbol& symbol : signature.symbols) line(1, symbol_text(symbol));
    if (signature.cluster_size > 1) line(1, fmt::format("cluster {}", signature.cluster_size));
    for (const Box& box : signature.boxes) {
      line(1, fmt::format("box of {}: {} rows of {} bytes", signature.symbols[box.view].name,
                          box.rows, box.row_bytes));
    }
    for (const Requirement& requirement : signature.requirements) {
      line(1, fmt::format("require {}", to_string(requirement, signature)));
    }
    line(0, "{");
    print(function_.body, 1);
    line(0, "}");
    return std::move(text_);
  }

 private:
  void line(size_t depth, const std::string& content) {
    text_ += fmt::format("{}{}\n", std::string(2 * depth, ' '), content);
  }

  std::string value(Id id) const {
    if (info(function_[id].op).effect != Effect::leaf) return fmt::format("%{}", numbers_[id]);
    return leaf_text(function_[id], function_.signature);
  }

  std::string node_text(Id id) {
    const Node& node = function_[id];
    std::string text;
    if (node.type.width > 0) {
      numbers_[id] = next_number_++;
      text = fmt::format("{}: {} = ", value(id), to_string(node.type));
    }
    text += info(node.op).name;
    for (const MemoryUse& use : memory_uses(node)) {
      text += fmt::format(" {},", function_.signature.symbols[use.symbol].name);
    }
    if (node.op == Op::message) {
      const Message& message = function_.signature.messages[node.attributes.bits];
      text += fmt::format(" {} {:?},", message.is_assertion ? "fails" : "prints", message.format);
    }
    if (!node.operands.empty()) text += ' ';
    text += join(node.operands, ", ", [&](Id operand) { return value(operand); });
    return text + attribute_text(node);
  }

  void print(const Region& region, size_t depth) {
    for (const Id id : region) {
      const Node& node = function_[id];
      line(depth, node_text(id) + (has_regions(node.op) ? " {" : ""));
      print(node.regions[0], depth + 1);
      if (!node.regions[1].empty()) line(depth, "} otherwise {");
      print(node.regions[1], depth + 1);
      if (has_regions(node.op)) line(depth, "}");
    }
  }

  const Function& function_;
  std::vector<int> numbers_;
  int next_number_ = 0;
  std::string text_;
};

}  // namespace

std::string leaf_text(const Node& leaf, const Signature& signature) {
  const Attributes& attributes = leaf.attributes;
  const std::string_view name = info(leaf.op).name;
  if (leaf.op == Op::constant) {
    if (leaf.type.dtype == boolean) return attributes.bits != 0 ? "true" : "false";
    return Scalar::from_bits(leaf.type.dtype, attributes.bits).to_string();
  }
  if (leaf.op == Op::scalar) return signature.symbols[attributes.symbol].name;
  if (is_argument(leaf.op)) {
    return fmt::format("{}.{}({})", signature.symbols[attributes.symbol].name, name,
                       attributes.axis);
  }
  if (leaf.op == Op::group_id || leaf.op == Op::group_count) {
    return fmt::format("{}({})", name, attributes.axis);
  }
  return std::string(name);
}

std::string to_string(const Function& function) { return Printer(function).run(); }

}  // namespace lanewise::ir
