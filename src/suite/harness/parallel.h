#pragma once

#include <cstdint>
#include <functional>

namespace lanewise::suite {

/// The number of cores that this process may use.
int host_cores();

/// Calls `body(worker)` on `workers` threads. Rethrows what the lowest worker threw, if any did.
void on_threads(int workers, const std::function<void(int)>& body);

/// Splits [0, count) among the cores, unless it is too little work to be worth a thread. `weight`
/// is the number of elements that one item stands for.
void in_parallel(int64_t count, const std::function<void(int64_t begin, int64_t end)>& body,
                 int64_t weight = 1);

}  // namespace lanewise::suite
