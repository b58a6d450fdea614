#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/ir/kernel_def.h>
#include <lanewise/runtime/commands.h>

namespace [[gnu::visibility("default")]] lanewise {

/// One of several kernels that compute the same from the same arguments.
struct Configuration {
  std::string name;  ///< For reports, as in "m=64, n=128".
  KernelDef kernel;
};

struct AutotuneOptions {
  /// The arguments whose sizes decide the size class. By default, all tensors and integers do.
  std::optional<std::vector<std::string>> key;
  /// Outputs that may differ between configurations, such as a workspace.
  std::vector<std::string> unchecked;
  /// How far two floats may differ, relative to their size plus the output's typical size. By
  /// default it follows the least precise float dtype among the tensors.
  std::optional<double> tolerance;
};

/// What became of one configuration.
struct Trial {
  size_t configuration = 0;  ///< Its position in the list.
  std::string name;
  std::optional<double> seconds;  ///< The median time, if it was timed.
  std::string skipped;            ///< Why it could not run, if it could not.
};

struct Ranking {
  std::vector<Trial> trials;  ///< The fastest comes first, and those that were skipped come last.
  bool is_from_disk = false;

  /// A table with a row for each trial.
  std::string to_string() const;
};

/// Finds the fastest of some configurations, once for each device and size class. In a size class,
/// each extent and each integer rounds up to the same power of two.
///
/// Tuning compiles the configurations in parallel, and skips those that the target or the launch
/// contract refuses. It runs the others on copies of the outputs, checks that they agree, and times
/// them. The ranking is stored beside the kernel cache, for later processes. The check device runs
/// and compares all configurations, but times none, and takes the first.
///
/// Copies name the same tuner, and any thread may use them.
class Autotuner {
 public:
  /// The launch shape of the configuration at a position, for the arguments at hand.
  using ShapeOf = std::function<LaunchShape(size_t)>;

  /// Whether the arguments hold their values, as far as the device's queue is concerned. It is
  /// called only if they are needed.
  using AreReady = std::function<bool()>;

  /// Throws `invalid_argument` if there is no configuration.
  explicit Autotuner(std::vector<Configuration> configurations, AutotuneOptions options = {});

  /// The ranking for these arguments. If none is known, it tunes, and waits for that. No argument
  /// is changed. Throws `invalid_kernel` if two configurations disagree. If none can run, the error
  /// gives the reason for each.
  Ranking tune(const Device& device, const ShapeOf& shape_of,
               std::span<const Argument> arguments) const;

  /// Records a launch of the fastest configuration that accepts the arguments, and returns its
  /// position. It tunes first if need be.
  ///
  /// Tuning is impossible while `commands` holds unsubmitted work that writes an input, or if
  /// `are_ready` says no. If no ranking is known then, it takes the first configuration that can
  /// run, and says so once on standard error.
  size_t launch(Commands& commands, const ShapeOf& shape_of, std::span<const Argument> arguments,
                const AreReady& are_ready = {}) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace lanewise
