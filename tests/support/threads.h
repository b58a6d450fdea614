#pragma once

#include <functional>

namespace lanewise {

inline constexpr int stress_threads = 8;

/// Calls `body` with 0 to 7 on as many threads, which start together. A throw fails the test.
void on_eight_threads(const std::function<void(int)>& body);

/// Calls `body` on a new thread, and waits for that to end. A throw fails the test.
void on_another_thread(const std::function<void()>& body);

/// How often to repeat a step: `usual` times, or twenty times that in a full run.
int rounds(int usual);

}  // namespace lanewise
