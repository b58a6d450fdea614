#include "grammar/time_limit.h"

#include <ctime>

#include "base/fail.h"

namespace lanewise::grammar {
namespace {

thread_local TimeLimit* current_limit = nullptr;

double thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

TimeLimit::TimeLimit(double seconds) : seconds_(seconds) { current_limit = this; }
TimeLimit::~TimeLimit() { current_limit = nullptr; }

void TimeLimit::check() {
  constexpr unsigned period = 8192;
  TimeLimit* limit = current_limit;
  if (limit == nullptr || ++limit->checks_ % period != 0) return;
  const double now = thread_seconds();
  if (!limit->start_) limit->start_ = now;
  limit->spent_ = now - *limit->start_;
  if (limit->spent_ > limit->seconds_)
    refuse("the grammar is too ambiguous: it takes too long to find which tokens it allows");
}

}  // namespace lanewise::grammar
