#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

/// A kernel with the choices that `Kernel::variant` named, and its index type.
struct Variant {
  std::string kernel;
  std::set<std::pair<std::string, bool>> choices;

  auto operator<=>(const Variant&) const = default;
};

/// All formulas go into the same kernel, so they count as one.
inline std::string family_of(const std::string& kernel) {
  return kernel.starts_with("elementwise_") ? "elementwise" : kernel;
}

/// A device with each kernel cut down to its signature, which is all that recording needs.
Device for_recording(const Target& target);

/// Some of the suite's cases, and the variants that they launch.
struct Coverage {
  std::vector<Case> cases;
  std::set<Variant> variants;
};

struct CoverageOptions {
  /// Whether each side of each of a kernel's choices is enough, and not each combination of them.
  bool is_sample = false;
  int64_t small_bytes = -1;  ///< Cases up to this size are taken in any event.
};

/// Only records the cases, to learn what each launches on the target, and gives enough of them to
/// reach every variant.
Coverage cover_variants(std::vector<Case> cases, const Target& target,
                        const CoverageOptions& options);

}  // namespace lanewise::suite
