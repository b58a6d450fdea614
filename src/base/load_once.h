#pragma once

#include <mutex>
#include <optional>

namespace lanewise {

/// What `Load` gave when it first succeeded. A static whose initialiser throws would do the same,
/// but under g++ 12's thread sanitizer it never wakes the other threads that wait for it.
template <auto Load>
const auto& load_once() {
  static std::mutex mutex;
  static std::optional<decltype(Load())> loaded;
  const std::lock_guard lock(mutex);
  if (!loaded) loaded.emplace(Load());
  return *loaded;
}

}  // namespace lanewise
