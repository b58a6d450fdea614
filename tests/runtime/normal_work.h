#pragma once

#include <lanewise/runtime/device.h>

namespace lanewise {

/// Runs a chain of the library's ops, some of several launches, and checks the results.
void expect_ops_to_work(const Device& device, int seed = 0);

}  // namespace lanewise
