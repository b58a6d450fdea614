// Each vector becomes a pack of scalars. The builder takes elements straight from a pack, so the
// packs themselves end up dead.

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "ir/passes/passes.h"
#include "ir/rewriter.h"

namespace lanewise::ir {
namespace {

class SplitVectors : public Rewriter {
 public:
  explicit SplitVectors(const Function& function) : Rewriter(function), b_(builder()) {}

 private:
  Id rewrite(Node node, Id /*old*/) override {
    switch (node.op) {
      case Op::bitcast: return reinterpret(node.operands[0], node.type.dtype);
      case Op::pack:
      case Op::mma:
      case Op::load_matrices:
      case Op::swizzle: return scattered(b_.add(std::move(node)));
      case Op::load:
      case Op::store: return split_access(node);
      case Op::var:
      case Op::read:
      case Op::write: return split_variable(node);
      case Op::multiply_async: return b_.add(with_split_variables(std::move(node)));
      default: break;
    }
    if (!is_elementwise(node.op)) return b_.add(std::move(node));
    return for_each_element(node.type.width, [&](int i) {
      Node element{node.op, node.type.element()};
      for (const Id operand : node.operands) element.operands.push_back(b_.slice(operand, i));
      return b_.add(std::move(element));
    });
  }

  template <class Make>
  Id for_each_element(int width, const Make& make) {
    std::vector<Id> elements(width);
    for (int i = 0; i < width; ++i) elements[i] = make(i);
    return b_.pack(std::move(elements));
  }

  Id scattered(Id value) {
    return for_each_element(b_.type_of(value).width, [&](int i) { return b_.slice(value, i); });
  }

  /// A bitcast made of scalar ones, with shifts where the element size changes.
  Id reinterpret(Id value, DType dtype) {
    const Type from = b_.type_of(value);
    const DType from_bits = unsigned_of_size(size_of(from.dtype));
    const DType to_bits = unsigned_of_size(size_of(dtype));
    const auto bits_at = [&](int i) { return b_.bitcast(b_.slice(value, i), from_bits); };
    return for_each_element(from.bytes() / size_of(dtype), [&](int i) {
      const int first = i * bits_of(dtype) / bits_of(from.dtype);
      const int shift = i * bits_of(dtype) % bits_of(from.dtype);
      Id bits = b_.cast(b_.apply_with(Op::shr, bits_at(first), shift), to_bits);
      for (int j = 1; j < size_of(dtype) / size_of(from.dtype); ++j) {
        const Id part = b_.cast(bits_at(first + j), to_bits);
        bits = b_.apply(Op::bit_or, {bits, b_.apply_with(Op::shl, part, j * bits_of(from.dtype))});
      }
      return b_.bitcast(bits, dtype);
    });
  }

  /// A vector variable becomes one for each element, and goes by the id of the first.
  Id split_variable(const Node& node) {
    if (node.op == Op::var) {
      std::vector<Id> variables(node.type.width);
      for (int i = 0; i < node.type.width; ++i) {
        variables[i] = b_.apply(Op::var, {b_.slice(node.operands[0], i)});
      }
      return variables_.emplace(variables[0], variables).first->first;
    }
    const std::vector<Id>& variables = variables_.at(node.operands[0]);
    const int width = static_cast<int>(variables.size());
    if (node.op == Op::read) {
      return for_each_element(width, [&](int i) { return b_.apply(Op::read, {variables[i]}); });
    }
    for (int i = 0; i < width; ++i) {
      b_.apply(Op::write, {variables[i], b_.slice(node.operands[1], i)});
    }
    return no_id;
  }

  Node with_split_variables(Node node) const {
    for (const Id operand : std::exchange(node.operands, {})) {
      const auto split = variables_.find(operand);
      if (split == variables_.end()) {
        node.operands.push_back(operand);
      } else {
        node.operands.insert(node.operands.end(), split->second.begin(), split->second.end());
      }
    }
    return node;
  }

  /// Moves as many bytes at a time as the alignment and the mask allow.
  Id split_access(const Node& node) {
    const Type type = b_.type_of(node.operands[2]);
    const int size = size_of(type.dtype);
    const bool has_one_mask = b_.type_of(node.operands[1]).width == 1;
    const bool is_private = source().symbol_of(node).kind == SymbolKind::private_array;
    const int most = has_one_mask && !is_private ? node.attributes.alignment / size : 1;
    std::vector<Id> parts;
    for (int first = 0; first < type.width;) {
      const auto left = static_cast<unsigned>(type.width - first);
      const int count = std::min(most, static_cast<int>(std::bit_floor(left)));
      parts.push_back(access_part(node, first, count));
      first += count;
    }
    return node.op == Op::load ? scattered(b_.pack(std::move(parts))) : no_id;
  }

  Id access_part(const Node& node, int first, int count) {
    const DType dtype = b_.type_of(node.operands[2]).dtype;
    const int bytes = count * size_of(dtype);
    const bool as_words = count > 1 && size_of(dtype) < 4;
    const DType moved = as_words ? unsigned_of_size(std::min(bytes, 4)) : dtype;
    const int skipped = first * size_of(dtype) / size_of(source().symbol_of(node).dtype);
    const Id index = b_.apply_with(Op::add, node.operands[0], skipped);
    const Id mask = b_.slice(node.operands[1], first);
    const Id value = reinterpret(b_.slice(node.operands[2], first, count), moved);

    Node part{node.op, {}, {index, mask, value}, node.attributes};
    part.attributes.alignment = bytes;
    if (node.op == Op::store) return b_.add(std::move(part));
    part.type = b_.type_of(value);
    return reinterpret(b_.add(std::move(part)), dtype);
  }

  Builder& b_;
  std::unordered_map<Id, std::vector<Id>> variables_;
};

}  // namespace

Function split_vectors(const Function& function) { return SplitVectors(function).run(); }

}  // namespace lanewise::ir
