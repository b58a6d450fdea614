#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include <lanewise/runtime/commands.h>

#include "ir/function.h"

namespace lanewise::autotune {

/// The arguments of a launch, with a private copy in place of each tensor that it may write. A copy
/// has the strides and the alignment of the original.
class Sandbox {
 public:
  struct Output {
    std::string_view name;
    Tensor tensor;
  };

  /// `kernels` are those that will run. The arguments must outlive this.
  Sandbox(std::span<const ir::Function* const> kernels, std::span<const Argument> arguments);

  std::span<const Argument> arguments() const { return arguments_; }
  const std::deque<Output>& outputs() const { return outputs_; }

  /// Records the copies that give each output its first contents. An output that is also read gets
  /// the caller's values. Any other gets a pattern, so that an element that one kernel fails to
  /// write cannot be right by chance.
  void reset(Commands& commands) const;

 private:
  struct Refill {
    Tensor from;
    Tensor to;
  };

  Tensor copy_of(const Tensor& original, bool is_read);

  std::vector<Argument> arguments_;
  std::deque<Output> outputs_;  // The arguments point into it.
  std::vector<Refill> refills_;
};

/// Whether a kernel may read the argument of that name.
bool may_read(const ir::Function& kernel, std::string_view name);

}  // namespace lanewise::autotune
