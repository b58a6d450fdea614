#pragma once

#include <optional>
#include <string>

#include <lanewise/ir/target.h>

namespace lanewise::metal {

/// What a few small kernels showed of the things that Metal does not promise and Lanewise needs.
struct Verdict {
  Target target;                       ///< Without matrix atoms if their layout is another.
  std::optional<std::string> failure;  ///< Why the GPU cannot be trusted.
  std::string remark;                  ///< What the target lacks, and why.
};

/// Throws `unavailable` if there is no GPU to test.
Verdict run_self_test();

/// The same, run only once in a process.
const Verdict& self_test_verdict();

}  // namespace lanewise::metal
