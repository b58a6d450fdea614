#include "runtime/cost.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ir/analysis/traffic.h"
#include "runtime/binding.h"
#include "runtime/recording.h"

namespace lanewise::runtime {
namespace {

/// Views whose traffic depends on data, such as a small look-up table, count in full as long as
/// they add no more than this share to the bytes of the others.
constexpr double most_uncertain_share = 1.0 / 32;

std::optional<double> sum_of(std::span<const ir::HostExpression> terms, const Binding& binding) {
  if (terms.empty()) return std::nullopt;
  double sum = 0;
  for (const ir::HostExpression& term : terms) {
    const std::optional<double> value = binding.value_of(term);
    if (!value) return std::nullopt;
    sum += *value;
  }
  return std::isfinite(sum) && sum >= 0 ? std::optional(sum) : std::nullopt;
}

std::optional<double> bytes_of_views(std::span<const ir::Traffic> traffic, const Binding& binding) {
  double certain = 0;
  double uncertain = 0;
  for (size_t symbol = 0; symbol < traffic.size(); ++symbol) {
    const auto [passes, depends_on_data] = traffic[symbol];
    if (passes > 0)
      (depends_on_data ? uncertain : certain) += passes * distinct_bytes(*binding.tensor(symbol));
  }
  if (uncertain > most_uncertain_share * certain) return std::nullopt;
  return certain + uncertain;
}

bool takes(const ir::Interface& interface, const std::byte* arguments, const void* data) {
  return std::ranges::any_of(interface.pointers(), [&](const ir::Slot& slot) {
    return std::memcmp(arguments + slot.offset, static_cast<const void*>(&data), sizeof data) == 0;
  });
}

}  // namespace

double distinct_bytes(const Tensor& tensor) {
  if (!tensor.defined()) return 0;
  int64_t count = 1;
  int64_t span = 1;  // The smaller of the two, if windows overlap.
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t extent = tensor.shape()[axis];
    const int64_t stride = tensor.strides()[axis];
    if (extent == 0) return 0;
    if (stride != 0) count *= extent;
    span += (extent - 1) * std::abs(stride);
  }
  return static_cast<double>(std::min(count, span) * size_of(tensor.dtype()));
}

Cost cost_of(const ir::Signature& signature, std::span<const ir::Traffic> traffic,
             const Binding& binding) {
  return {.flops = sum_of(signature.flops, binding),
          .bytes = signature.bytes.empty() ? bytes_of_views(traffic, binding)
                                           : sum_of(signature.bytes, binding)};
}

OpCost::OpCost(Commands& commands, const Tensor& operand, const Cost& cost)
    : list_(commands.recording()),
      first_command_(list_.work.commands.size()),
      first_kernel_(list_.kernels.size()),
      operand_(operand.data()),
      cost_(cost) {}

OpCost::~OpCost() {
  Cost* found = nullptr;
  size_t kernel = first_kernel_;
  for (size_t i = first_command_; i < list_.work.commands.size(); ++i) {
    const auto* launch = std::get_if<Launch>(&list_.work.commands[i]);
    if (launch == nullptr) continue;
    Recording::Launched& launched = list_.kernels[kernel++];
    if (!takes(*launched.interface, list_.work.arguments.data() + launch->arguments_at, operand_))
      continue;
    if (found != nullptr) return;
    found = &launched.cost;
  }
  if (found == nullptr) return;
  if (cost_.flops) found->flops = cost_.flops;
  if (cost_.bytes) found->bytes = cost_.bytes;
}

}  // namespace lanewise::runtime
