#pragma once

#include <optional>

namespace lanewise::grammar {

/// While it lives, `check` throws `invalid_argument` on this thread once so much CPU time is spent.
/// CPU time does not depend on how busy the machine is. Brief work never reads the clock.
class TimeLimit {
 public:
  explicit TimeLimit(double seconds);
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;
  ~TimeLimit();

  static void check();

  /// As far as `check` has noticed.
  double spent() const { return spent_; }

 private:
  double seconds_;
  double spent_ = 0;
  std::optional<double> start_;
  unsigned checks_ = 0;
};

}  // namespace lanewise::grammar
