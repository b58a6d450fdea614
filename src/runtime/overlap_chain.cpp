#include "runtime/overlap_chain.h"

#include <algorithm>
#include <functional>

#include "runtime/binding.h"
#include "runtime/layout.h"

namespace lanewise::runtime {

OverlapChain::Bytes OverlapChain::bytes_of(const Binding& binding, size_t symbol) {
  const Tensor* tensor = binding.tensor(symbol);
  if (tensor == nullptr || tensor->size() == 0) return {nullptr, nullptr};
  const Reach reach = reach_of(*tensor);
  const auto* start = static_cast<const std::byte*>(tensor->data());
  const int size = size_of(tensor->dtype());
  return {start + reach.lowest * size, start + (reach.highest + 1) * size};
}

bool OverlapChain::is_written(const Bytes& bytes) const {
  return std::ranges::any_of(written_, [&](const Bytes& other) {
    return std::less()(bytes.first, other.end) && std::less()(other.first, bytes.end);
  });
}

bool OverlapChain::add(size_t position, const ir::Interface& interface, const Binding& binding) {
  constexpr size_t max_remembered = 256;  // Or a long chain would take quadratic time.
  bool joins = interface.waits_for_earlier && position > 0 && position == next_position_ &&
               written_.size() < max_remembered;
  for (size_t symbol = 0; joins && symbol < binding.symbols(); ++symbol) {
    joins = !interface.usage[symbol].is_read_early || !is_written(bytes_of(binding, symbol));
  }
  if (!joins) clear();
  if (!interface.lets_later_start) return joins;
  next_position_ = position + 1;
  for (size_t symbol = 0; symbol < binding.symbols(); ++symbol) {
    if (interface.usage[symbol].is_written) written_.push_back(bytes_of(binding, symbol));
  }
  return joins;
}

void OverlapChain::clear() {
  written_.clear();
  next_position_ = 0;
}

}  // namespace lanewise::runtime
