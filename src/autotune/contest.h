#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <lanewise/autotune/autotuner.h>
#include <lanewise/base/error.h>

#include "autotune/sandbox.h"
#include "runtime/kernel_cache.h"

namespace lanewise::autotune {

/// Whether the error means only that one configuration does not suit the target or the arguments.
bool is_misfit(const Error& error);

/// Throws the error that says why each configuration cannot run.
[[noreturn]] void fail_all(std::span<const Configuration> configurations,
                           std::span<const std::optional<Error>> misfits);

/// What tracing the configurations for one device showed.
struct Traces {
  Traces(const Device& device, std::span<const Configuration> configurations);

  std::vector<std::optional<Error>> misfits;  ///< By configuration.
  std::string identity;  ///< A digest of the device, the compiler, and each name and IR.
};

/// The configurations, set against each other for the arguments of one launch. All that it is given
/// must outlive it.
class Contest {
 public:
  /// Finds those that accept the arguments, and throws if none does.
  Contest(const Device& device, std::span<const Configuration> configurations, const Traces& traces,
          const Autotuner::ShapeOf& shape_of, std::span<const Argument> arguments);

  bool has_choice() const { return contenders_.size() > 1; }
  /// Whether the launch contract of one that fits the target refuses these arguments.
  bool has_refusals() const { return has_refusals_; }
  /// Which configurations take part, and with how many threads.
  std::string line_up() const;
  /// Whether any of them may read the argument.
  bool reads(const Argument& argument) const;

  /// Those that take part in the order of the list, and then the others.
  Ranking untimed_ranking() const;
  /// Compiles, compares and times them.
  Ranking run(const AutotuneOptions& options);

 private:
  struct Contender {
    size_t position;
    LaunchShape shape;
    std::shared_ptr<runtime::TracedKernel> traced;

    const ir::Signature& signature() const { return traced->prepared->signature; }
  };

  void compile() const;
  void compare(const Sandbox& sandbox, const AutotuneOptions& options);
  /// Returns false if the contender turns out to be a misfit.
  bool run_once(const Contender& contender, const Sandbox& sandbox);

  const Device& device_;
  std::span<const Configuration> configurations_;
  std::span<const Argument> arguments_;
  std::vector<std::optional<Error>> misfits_;
  std::vector<Contender> contenders_;
  bool has_refusals_ = false;
};

}  // namespace lanewise::autotune
