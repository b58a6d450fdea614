#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] lanewise {

/// The figures of one launch, or of all the launches of a kernel. What is unknown is empty.
struct Measured {
  std::string name;    ///< The kernel's, or "(copy)" or "(zero)".
  std::string device;  ///< As in "cuda:0".
  double seconds = 0;  ///< On the device.
  /// What `Kernel::bytes` or the op states. Otherwise the sizes of the views that are read, plus
  /// those that are written, unless the data decides how much of them is touched.
  std::optional<double> bytes;
  std::optional<double> flops;   ///< What `Kernel::flops` or the op states.
  std::optional<int> registers;  ///< Of each thread, on CUDA.
  /// Each thread's local memory, on CUDA: spilled registers, and private arrays that got none.
  std::optional<int> spilled_bytes;

  std::optional<double> gb_per_second() const;
  std::optional<double> tflop_per_second() const;
};

struct ProfiledLaunch : Measured {
  double start = 0;  ///< In seconds since the profiler started.
  std::array<int64_t, 3> groups{};
  int threads = 0;  ///< 0 for a copy or a zeroing.
  int shared_bytes = 0;
};

/// The sums over the launches of one name on one device, and the most registers and spills.
struct KernelTotal : Measured {
  int64_t launches = 0;
};

struct Profile {
  std::vector<ProfiledLaunch> launches;  ///< In the order in which they ran.

  /// The kernel that took longest comes first.
  std::vector<KernelTotal> totals() const;

  /// A table with a row for each launch.
  std::string launch_table() const;
  /// A table of `totals`.
  std::string kernel_table() const;
  /// Both tables, or only the second if the launches would not fit a screen.
  std::string to_string() const;

  /// A timeline in Chrome's trace-event JSON, which ui.perfetto.dev opens.
  std::string trace() const;
};

/// Times every launch, copy and zeroing that is submitted or replayed while it runs, by any thread
/// and on any device. Each submission then waits for its work, and launches do not overlap. Several
/// profilers may run at once.
class Profiler {
 public:
  /// Starts.
  Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// What has run so far.
  Profile profile() const;
  /// Stops, and hands over the profile.
  Profile stop();

  struct State;

 private:
  std::unique_ptr<State> state_;
};

}  // namespace lanewise
