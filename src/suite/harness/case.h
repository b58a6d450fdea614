#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lanewise/runtime/commands.h>

#include "suite/harness/fixture.h"

namespace lanewise::suite {

/// Values for `Commands::set_tuning`, by name.
using Tuning = std::map<std::string, int64_t>;

/// As in "simt=1 sort.block=64".
std::string to_string(const Tuning& tuning);

/// An empty list on which `tuning` is forced.
Commands tuned_commands(const Device& device, const Tuning& tuning);

using Record = std::function<void(Commands&)>;
/// Throws `Mismatch` unless the outputs are right.
using Check = std::function<void(const Observed&)>;

/// A case that has its tensors. `record` may be called many times.
struct Job {
  Record record;
  Check check;
};

/// Further results by name, such as "tokens_per_second".
using Figures = std::vector<std::pair<std::string, double>>;

/// What work that is more than one call says of itself.
struct OwnTiming {
  std::vector<double> seconds;  ///< Of one unit of the work, in each of several runs.
  int64_t scratch_bytes = 0;
  Figures figures;
};
/// Checks the work and times it. Throws `Mismatch` if it is wrong.
using OwnTimer = std::function<OwnTiming(const Tuning&)>;

enum class Tier : uint8_t {
  standard,   ///< `lanewise test`
  full,       ///< `lanewise test --full`, beside the standard cases
  huge,       ///< `lanewise test --huge`
  gpu_speed,  ///< `lanewise bench` on a SIMT device
  cpu_speed,  ///< `lanewise bench` on any other
};

enum class Timing : uint8_t {
  throughput,  ///< Device time, with data that comes from memory.
  latency,     ///< Device time, with data that stays in the cache.
  host,        ///< Host time to make a list, record the call and submit it.
  sustained,   ///< As `throughput`, for work that takes a GPU to its power limit.
};

/// At its power limit an H100 slows down within a tenth of a second, and its clock then swings with
/// a period of a second. A sustained time is the mean over one period.
inline constexpr double sustained_warm_up_seconds = 0.25;
inline constexpr double sustained_seconds = 1;

/// One call of an op, with all that it takes to check it and to time it.
struct Case {
  std::string op;
  std::optional<DType> dtype;
  Dims shape;
  Dims axes;                         ///< The axis worked along, or the permutation.
  std::vector<std::string> details;  ///< Whatever else tells it apart. Empty entries are dropped.
  int64_t bytes = 0;                 ///< Each input read once and each output written once.
  int64_t flops = 0;                 ///< Two for each multiply-add, in an op that is made of them.
  std::function<Job(Fixture&)> prepare;
  std::function<OwnTimer(const Device&)> prepare_timer;  ///< In place of `prepare`, for a model.

  // A `Group` sets the rest.
  std::string group;
  Tier tier = Tier::standard;
  Tuning tuning;
  Timing timing = Timing::throughput;
  bool is_quick = false;  ///< Whether `lanewise bench --quick` shows it.

  /// As in "sizes: sort f32 3x1025 descending simt=1".
  std::string name() const;
};

/// Adds cases to a list under one label. Each modifier returns a changed copy.
class Group {
 public:
  Group(std::vector<Case>& cases, std::string label, Tier tier = Tier::standard);

  Group tuned(const Tuning& tuning) const;
  /// In the full tier, unless `is_standard`.
  Group standard_if(bool is_standard) const;
  Group timed(Timing timing) const;
  Group quick() const;

  /// A GPU's throughput row that is bound by arithmetic becomes a sustained one.
  void add(Case added) const;

 private:
  std::vector<Case>* cases_;
  Case settings_;
};

/// The variants that every op has: both kernel forms, and each with 64-bit indices.
std::vector<Tuning> kernel_forms();

/// Makes ops take rows of a few hundred elements as they take those too long for one group.
Tuning long_rows();

/// A detail such as "in=flipped", or nothing for a contiguous layout.
std::string layout_detail(std::string_view operand, Layout layout);
/// `word` if `condition` holds, and nothing otherwise.
std::string detail_if(bool condition, std::string word);

/// Whether `name` holds every word of one of the comma-separated alternatives in `filter`.
bool matches(std::string_view name, std::string_view filter);

}  // namespace lanewise::suite
