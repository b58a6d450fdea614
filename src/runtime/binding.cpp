#include "runtime/binding.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/join.h"
#include "ir/requirement.h"
#include "runtime/buffer.h"
#include "runtime/device_state.h"
#include "runtime/layout.h"

namespace lanewise::runtime {
namespace {

using ir::Op;
using ir::SymbolKind;

bool is_flat(const ir::Symbol& view) { return view.rank == 1 && view.layout == Layout::contiguous; }

std::string parameter_names(const ir::Signature& signature) {
  std::vector<std::string> names;
  for (const ir::Symbol& symbol : signature.symbols) {
    if (symbol.is_parameter()) names.push_back(symbol.name);
  }
  return join(names, ", ");
}

/// With s = ceil(log2(divisor)), n / divisor is (mul_high(n, multiplier) + n) >> s for any
/// non-negative n of the index type (Granlund and Montgomery, 1994).
uint64_t division_multiplier(int64_t divisor, DType index_type) {
  const Uint128 excess = ceil_power_of_two(divisor) - divisor;
  return static_cast<uint64_t>((excess << bits_of(index_type)) / divisor) + 1;
}

}  // namespace

Binding::Binding(const Device& device, const ir::Signature& signature, const LaunchShape& shape,
                 std::span<const Argument> arguments)
    : device_(device), signature_(signature), shape_(shape), bound_(signature.symbols.size()) {
  if (!shape.groups.is_automatic()) check_shape();
  for (const Argument& argument : arguments) {
    if (argument.scalar || (argument.tensor != nullptr && argument.tensor->defined()))
      bind(argument);
  }
  for (size_t i = 0; i < bound_.size(); ++i) {
    const ir::Symbol& symbol = signature.symbols[i];
    if (symbol.is_parameter() && !bound_[i].is_given) {
      refuse("{}: the argument '{}' is missing; its parameters are {}", signature.name, symbol.name,
             parameter_names(signature));
    }
    if (symbol.kind == SymbolKind::scalar && tensor(i) != nullptr) {
      loaded_scalars_.push_back(static_cast<int>(i));
    }
  }
  if (shape.groups.is_automatic()) {
    shape_.groups = automatic_grid();  // It depends on the arguments.
    check_shape();
  }
  for (const ir::Box& box : signature.boxes) check_boxed(box.view);
  check_overlaps();
  check_requirements();
}

Grid Binding::automatic_grid() const {
  if (!signature_.grid) {
    refuse(
        "{}: the launch must give the number of groups, because the kernel does not loop over a "
        "tiles.grid",
        signature_.name);
  }
  const Target& target = device_.target();
  const auto& [count, per_processor, reads_axis] = *signature_.grid;
  const std::optional<double> useful = count ? value_of(*count) : std::nullopt;
  constexpr int without_count = 8;
  const int limit = per_processor == 0 && !useful ? without_count : per_processor;
  const int64_t most = limit > 0 ? int64_t{limit} * target.processors : 1 << 20;
  const auto groups = static_cast<int64_t>(std::clamp<double>(useful.value_or(most), 1, most));
  return {std::max<int64_t>(groups / signature_.cluster_size, 1) * signature_.cluster_size};
}

void Binding::check_shape() {
  const Target& target = device_.target();
  const std::string& name = signature_.name;
  for (size_t axis = 0; axis < target.max_groups.size(); ++axis) {
    const int64_t groups = shape_.groups.groups[axis];
    if (groups < 0 || groups > target.max_groups[axis]) {
      refuse("{}: the grid has {} groups along axis {}, and may have 0 to {}", name, groups, axis,
             target.max_groups[axis]);
    }
    if (signature_.grid && axis > 0 && groups > 1 && !signature_.grid->reads_axis.at(axis - 1)) {
      refuse(
          "{}: tiles.grid shares its tiles out along axis 0, so each of the {} groups along axis "
          "{} "
          "would repeat them; give one number of groups, or none",
          name, groups, axis);
    }
  }
  if (shape_.groups.groups[0] % signature_.cluster_size != 0) {
    refuse("{}: the grid has {} groups along axis 0, which must be a multiple of the cluster's {}",
           name, shape_.groups.groups[0], signature_.cluster_size);
  }
  threads_ = shape_.threads != 0 ? shape_.threads : signature_.threads.value_or(0);
  if (signature_.threads && threads_ != *signature_.threads) {
    refuse("{}: the launch asks for {} threads, but the kernel is written for {}", name, threads_,
           *signature_.threads);
  }
  if (threads_ < 1 || threads_ > signature_.max_threads) {
    refuse("{}: the launch must choose 1 to {} threads for a group, but gives {}", name,
           signature_.max_threads, threads_);
  }
  if (shape_.groups.groups[0] * threads_ > target.max_grid_threads) {
    refuse("{}: the grid has {} groups of {} threads along axis 0, and {} allows {} threads", name,
           shape_.groups.groups[0], threads_, target.name, target.max_grid_threads);
  }
  if (shape_.shared_bytes == 0 && !signature_.has_dynamic_shared()) return;
  const int room = target.max_shared_bytes - signature_.shared_bytes;
  if (!signature_.has_dynamic_shared()) {
    refuse("{}: the launch gives shared_bytes, but the kernel has no dynamic shared array", name);
  }
  if (shape_.shared_bytes < 1 || shape_.shared_bytes > room) {
    refuse("{}: shared_bytes is {}, but its dynamic shared array can have 1 to {} bytes", name,
           shape_.shared_bytes, room);
  }
}

void Binding::bind(const Argument& argument) {
  const std::string& name = signature_.name;
  const auto symbol = std::ranges::find_if(signature_.symbols, [&](const ir::Symbol& candidate) {
    return candidate.is_parameter() && candidate.name == argument.name;
  });
  if (symbol == signature_.symbols.end()) {
    refuse("{}: there is no parameter '{}'; its parameters are {}", name, argument.name,
           parameter_names(signature_));
  }
  Bound& bound = bound_[symbol - signature_.symbols.begin()];
  if (bound.is_given) refuse("{}: the argument '{}' is given twice", name, argument.name);
  bound = {true, argument.tensor};
  if (argument.tensor != nullptr) return check_tensor(*symbol, *argument.tensor);
  if (symbol->kind != SymbolKind::scalar) {
    refuse("{}: '{}' needs a tensor, but got the number {}", name, argument.name, *argument.scalar);
  }
  const std::optional<uint64_t> bits = argument.scalar->bits_as(symbol->dtype);
  if (!bits) {
    refuse("{}: '{}' is {}, which does not fit {}", name, argument.name, *argument.scalar,
           symbol->dtype);
  }
  bound.bits = *bits;
}

void Binding::check_tensor(const ir::Symbol& symbol, const Tensor& tensor) const {
  const std::string& name = signature_.name;
  if (tensor.device() != device_) {
    refuse("{}: '{}' is on {}, but the commands are for {}", name, symbol.name,
           tensor.device().name(), device_.name());
  }
  if (tensor.dtype() != symbol.dtype) {
    refuse("{}: '{}' is {}, but must be {}", name, symbol.name, tensor.dtype(), symbol.dtype);
  }
  if (symbol.kind == SymbolKind::view && symbol.access != Access::in && tensor.is_read_only()) {
    refuse("{}: '{}' is an output, but the tensor is read-only", name, symbol.name);
  }
  if (symbol.kind == SymbolKind::view) return check_layout(symbol, tensor);
  if (tensor.size() != 1) {
    refuse("{}: '{}' is a scalar, but got a tensor of shape {}", name, symbol.name, tensor.shape());
  }
}

void Binding::check_layout(const ir::Symbol& symbol, const Tensor& tensor) const {
  const auto expect = [&](bool holds, const auto& remedy) {
    if (holds) return;
    refuse("{}: '{}' has the shape {} with strides {} at offset {}, but {}", signature_.name,
           symbol.name, tensor.shape(), tensor.strides(), tensor.offset(), remedy());
  };
  expect(is_flat(symbol) || tensor.rank() == symbol.rank,
         [&] { return fmt::format("must have rank {}", symbol.rank); });
  expect(signature_.index_type == i64 || fits_32_bit_index(tensor),
         [] { return "the kernel needs index_type(i64) for a tensor that large"; });
  if (tensor.size() == 0) return;
  if (symbol.layout == Layout::contiguous) {
    expect(tensor.is_contiguous(), [] { return "must be contiguous"; });
  } else if (symbol.layout == Layout::rows) {
    expect(tensor.strides().back() == 1 || tensor.shape().back() == 1,
           [] { return "its last stride must be 1"; });
  }
  const bool is_aligned = is_flat(symbol)
                              ? reinterpret_cast<uint64_t>(tensor.data()) % symbol.alignment == 0
                              : row_alignment(tensor) >= symbol.alignment;
  expect(is_aligned, [&] { return fmt::format("must be aligned to {} bytes", symbol.alignment); });
  expect(symbol.access == Access::in || !overlaps_itself(tensor),
         [] { return "an output's elements must not overlap"; });
}

void Binding::check_boxed(int symbol) const {
  const Tensor& view = *tensor(symbol);
  for (int axis = 0; axis < view.rank(); ++axis) {
    const int64_t extent = view.extent(axis);
    if (extent == 1 || (extent > 1 && extent <= INT32_MAX && view.stride(axis) > 0)) continue;
    refuse(
        "{}: '{}' has the shape {} with strides {}, but a view that is copied in boxes needs "
        "extents from 1 to 2^31 - 1 and positive strides",
        signature_.name, signature_.symbols[symbol].name, view.shape(), view.strides());
  }
}

void Binding::check_overlaps() const {
  const auto writes = [](const ir::Symbol& symbol) {
    return symbol.kind == SymbolKind::view && symbol.access != Access::in;
  };
  for (size_t later = 0; later < bound_.size(); ++later) {
    for (size_t earlier = 0; earlier < later && tensor(later) != nullptr; ++earlier) {
      const ir::Symbol& a = signature_.symbols[earlier];
      const ir::Symbol& b = signature_.symbols[later];
      if (tensor(earlier) == nullptr || !(writes(a) || writes(b))) continue;
      if (!overlap(*tensor(earlier), *tensor(later))) continue;
      if (b.may_alias == a.name && is_same_view(*tensor(earlier), *tensor(later))) continue;
      refuse("{}: '{}' and '{}' overlap in memory, and one of them is written", signature_.name,
             a.name, b.name);
    }
  }
}

void Binding::check_requirements() const {
  const auto leaf_bits = [&](const ir::Node& leaf) {
    const int symbol = leaf.attributes.symbol;
    if (leaf.op == Op::scalar && tensor(symbol) != nullptr) {
      refuse("{}: the launch checks '{}', so it must be a host number and not a tensor",
             signature_.name, signature_.symbols[symbol].name);
    }
    return value_of(leaf.op, symbol, leaf.attributes.axis) & all_ones(leaf.type.dtype);
  };
  for (const ir::Requirement& requirement : signature_.requirements) {
    if (ir::evaluate(requirement.steps, leaf_bits) != 0) continue;
    std::string given =
        fmt::format("{} groups of {} threads", Dims(shape_.groups.groups), threads_);
    for (size_t i = 0; i < bound_.size(); ++i) {
      const ir::Symbol& symbol = signature_.symbols[i];
      if (!symbol.is_parameter()) continue;
      given += tensor(i) != nullptr
                   ? fmt::format(", {} of shape {}", symbol.name, tensor(i)->shape())
                   : fmt::format(", {} = {}", symbol.name,
                                 Scalar::from_bits(symbol.dtype, bound_[i].bits));
    }
    refuse("{}: {} (the launch has {})", signature_.name, requirement.message, given);
  }
}

std::optional<double> Binding::value_of(const ir::HostExpression& count) const {
  bool is_known = true;
  const auto leaf_bits = [&](const ir::Node& leaf) -> uint64_t {
    const int symbol = leaf.attributes.symbol;
    const uint64_t bits = value_of(leaf.op, symbol, leaf.attributes.axis);
    if (leaf.op != Op::scalar) return bits & all_ones(leaf.type.dtype);
    is_known = is_known && tensor(symbol) == nullptr;
    return signature_.symbols[symbol].dtype == i32 ? sign_extend(i32, bits) : bits;
  };
  const uint64_t bits = ir::evaluate(count, std::ref(leaf_bits));
  if (!is_known) return std::nullopt;
  return Scalar::from_bits(count.back().type.dtype, bits).to_double();
}

uint64_t Binding::value_of(Op source, int symbol, int axis) const {
  if (source == Op::group_size) return threads_;
  if (source == Op::group_count) return shape_.groups.groups.at(axis);
  if (source == Op::scalar) return bound_[symbol].bits;
  const Tensor& view = *tensor(symbol);
  if (source == Op::load) return reinterpret_cast<uint64_t>(view.data());
  const int64_t extent = is_flat(signature_.symbols[symbol]) ? view.size() : view.shape()[axis];
  switch (source) {
    case Op::extent: return extent;
    case Op::stride: return view.strides()[axis];
    case Op::extent_shift: return ceil_log2(extent);
    default: return division_multiplier(std::max<int64_t>(extent, 1), signature_.index_type);
  }
}

std::vector<BoundView> Binding::views() const {
  std::vector<BoundView> found;
  for (size_t symbol = 0; symbol < bound_.size(); ++symbol) {
    if (const Tensor* given = tensor(symbol)) {
      found.push_back({static_cast<int>(symbol), given->shape(), given->strides(),
                       given->buffer()->pool() == &device_.state().zeroed_memory});
    }
  }
  return found;
}

void Binding::pack(const ir::Interface& interface, std::byte* block) const {
  static_assert(std::endian::native == std::endian::little);
  for (const ir::Slot& slot : interface.slots) {
    if (slot.symbol >= std::ssize(bound_)) continue;  // The message log is bound at submission.
    if (slot.is_tensor_map()) {
      const Tensor& view = *tensor(slot.symbol);
      device_.state().backend->write_tensor_map(
          {view.data(), view.dtype(), view.shape(), view.strides(), signature_.boxes[slot.axis]},
          block + slot.offset);
      continue;
    }
    const uint64_t value = value_of(slot.source, slot.symbol, slot.axis);
    std::memcpy(block + slot.offset, &value, slot.size);
  }
}

}  // namespace lanewise::runtime
