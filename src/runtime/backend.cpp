#include "runtime/backend.h"

namespace lanewise::runtime {

std::vector<Interval> Backend::run_timed(const Work& work) {
  std::vector<Interval> intervals;
  Work single{.arguments = work.arguments, .is_brief = work.is_brief};
  record_event(false)->wait();
  for (const auto& command : work.commands) {
    single.commands = {command};
    const auto start = std::chrono::steady_clock::now();
    const std::unique_ptr<Event> before = record_event(true);
    enqueue(single);
    const std::unique_ptr<Event> after = record_event(true);
    after->wait();
    intervals.push_back({start, after->seconds_since(*before)});
  }
  return intervals;
}

}  // namespace lanewise::runtime
