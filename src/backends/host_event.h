#pragma once

#include <chrono>

#include "runtime/backend.h"

namespace lanewise {

/// For a back end whose work has finished by the time that it has been enqueued: only a time.
class HostEvent final : public runtime::Event {
 public:
  void wait() const override {}
  bool is_done() const override { return true; }
  double seconds_since(const Event& start) const override {
    return std::chrono::duration<double>(time_ - static_cast<const HostEvent&>(start).time_)
        .count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

}  // namespace lanewise
