#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace lanewise::cli {

/// A line on standard error that says what is being done, and for how long the work has run. It
/// shows only on a terminal and only once the work has proved slow, and is erased at the end. Its
/// clock goes on while the caller is blocked.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(std::string activity);
  /// Shows "[3/10] activity" when two of ten are done.
  void show(std::string_view activity, int64_t done, int64_t total);

  /// Erases the line until the next `show`. Call it before printing anything else.
  void clear();

 private:
  void redraw_until_stopped();
  void draw();
  void erase();

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::condition_variable stop_requested_;
  std::string activity_;
  bool is_drawn_ = false;
  bool is_stopping_ = false;
  std::thread painter_;
};

}  // namespace lanewise::cli
