#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/base/dtype.h>
#include <lanewise/ir/kernel_def.h>

namespace [[gnu::visibility("default")]] lanewise {

/// Kernels by name and dtype. <lanewise/codegen/inspect.h> gives the IR and the source of each.
class Registry {
 public:
  struct Entry {
    std::string name;
    std::string summary;
    std::vector<DType> dtypes;  ///< The first is the default.
    /// The kernel with its usual spec for that dtype and target.
    std::function<KernelDef(DType, const Target&)> define;
  };

  /// Throws `invalid_argument` if the name is taken or the entry is incomplete.
  void add(Entry entry);

  /// Sorted by name.
  const std::vector<Entry>& entries() const { return entries_; }

  /// Both throw `invalid_argument`, with the choices, for an unknown name or dtype.
  const Entry& entry(std::string_view name) const;
  KernelDef find(std::string_view name, DType dtype, const Target& target) const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace lanewise
