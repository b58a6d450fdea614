#include "autotune/sandbox.h"

#include <algorithm>
#include <cstdint>

#include "runtime/buffer.h"
#include "runtime/byte_range.h"
#include "runtime/layout.h"

namespace lanewise::autotune {
namespace {

/// A copy's address equals the original's modulo this. Each back end aligns its blocks to it.
constexpr int64_t kept_alignment = 64;

/// NaN in every float dtype.
constexpr std::byte unwritten{0xff};

const ir::Symbol* parameter_named(const ir::Signature& signature, std::string_view name) {
  const auto found = std::ranges::find_if(signature.symbols, [&](const ir::Symbol& symbol) {
    return symbol.is_parameter() && symbol.name == name;
  });
  return found == signature.symbols.end() ? nullptr : &*found;
}

bool may_write(const ir::Function& kernel, std::string_view name) {
  const ir::Symbol* symbol = parameter_named(kernel.signature, name);
  return symbol != nullptr && symbol->kind == ir::SymbolKind::view && symbol->access != Access::in;
}

/// The bytes from the tensor's lowest element to its highest.
Tensor spanned_bytes(const Tensor& tensor) {
  const auto range =
      runtime::ByteRange::of(tensor.data(), tensor.dtype(), tensor.shape(), tensor.strides());
  const auto base = reinterpret_cast<uintptr_t>(tensor.buffer()->data());
  return Tensor(tensor.buffer(), u8, {tensor.buffer()->bytes()})
      .slice(0, static_cast<int64_t>(range.first - base), static_cast<int64_t>(range.end - base));
}

}  // namespace

bool may_read(const ir::Function& kernel, std::string_view name) {
  const ir::Symbol* symbol = parameter_named(kernel.signature, name);
  if (symbol == nullptr) return false;
  // An atomic builds on what the caller has put there, even in a view that is declared as `out`.
  return symbol->kind != ir::SymbolKind::view || symbol->access != Access::out ||
         std::ranges::any_of(kernel.nodes, [&](const ir::Node& node) {
           return ir::is_atomic(node.op) && &kernel.symbol_of(node) == symbol;
         });
}

Sandbox::Sandbox(std::span<const ir::Function* const> kernels, std::span<const Argument> arguments)
    : arguments_(arguments.begin(), arguments.end()) {
  const auto any_kernel = [&](const auto& does, const Argument& argument) {
    return std::ranges::any_of(kernels, [&](auto* each) { return does(*each, argument.name); });
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor* original = arguments[i].tensor;
    const bool is_replaced = arguments_[i].tensor != original;
    if (is_replaced || original == nullptr || !original->defined() || original->size() == 0 ||
        !any_kernel(may_write, arguments[i])) {
      continue;
    }
    // A launch in place passes the same tensor under two names, and both get the one copy.
    const auto is_twin = [&](const Argument& other) {
      return other.tensor != nullptr && other.tensor->defined() &&
             runtime::is_same_view(*other.tensor, *original);
    };
    const bool is_read = std::ranges::any_of(arguments, [&](const Argument& other) {
      return is_twin(other) && any_kernel(may_read, other);
    });
    outputs_.push_back({arguments[i].name, copy_of(*original, is_read)});
    for (Argument& other : arguments_) {
      if (is_twin(other)) other.tensor = &outputs_.back().tensor;
    }
  }
}

Tensor Sandbox::copy_of(const Tensor& original, bool is_read) {
  Tensor contents = spanned_bytes(original);
  const int64_t bytes = contents.size();
  const auto lead =
      static_cast<int64_t>(reinterpret_cast<uintptr_t>(contents.data()) % kept_alignment);
  const Tensor block =
      Tensor::empty(original.device(), u8, {lead + bytes}).slice(0, lead, lead + bytes);
  if (!is_read) {
    contents = Tensor::empty(original.device(), u8, {bytes});
    const Mapping<std::byte> pattern = contents.write<std::byte>();
    std::ranges::fill(pattern.span(), unwritten);
  }
  refills_.push_back({contents, block});
  return block.viewed_as(original.dtype())
      .strided(original.shape(), original.strides(), -runtime::reach_of(original).lowest);
}

void Sandbox::reset(Commands& commands) const {
  for (const auto& [from, to] : refills_) commands.copy(from, to);
}

}  // namespace lanewise::autotune
