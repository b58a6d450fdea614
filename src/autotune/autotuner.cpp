#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>
#include <utility>

#include <lanewise/autotune/autotuner.h>

#include "autotune/contest.h"
#include "autotune/size_class.h"
#include "autotune/stored_rankings.h"
#include "base/fail.h"
#include "base/join.h"
#include "base/standard_streams.h"
#include "base/table.h"
#include "runtime/byte_range.h"
#include "runtime/recording.h"

namespace lanewise {
namespace {

using autotune::Contest;

/// Whether the tensor's values are yet to be computed, by work that has not been submitted.
bool is_pending(const Tensor& tensor, const runtime::Recording* list) {
  const std::shared_ptr<runtime::Buffer>& buffer = tensor.buffer();
  if (buffer->awaits_submit()) return true;
  if (list == nullptr) return false;
  const auto bytes = runtime::ByteRange::of(buffer->data(), buffer->bytes());
  const auto writes_it = [&](const runtime::Recording::Use& use) {
    return use.writes &&
           runtime::ByteRange::of(use.buffer->data(), use.buffer->bytes()).meets_any({&bytes, 1});
  };
  return std::ranges::count(list->scratch, buffer) > 0 ||
         std::ranges::any_of(list->uses, writes_it);
}

const Argument* pending_input(const Contest& contest, std::span<const Argument> arguments,
                              const runtime::Recording* list) {
  const auto found = std::ranges::find_if(arguments, [&](const Argument& each) {
    return each.tensor != nullptr && each.tensor->defined() && contest.reads(each) &&
           is_pending(*each.tensor, list);
  });
  return found == arguments.end() ? nullptr : &*found;
}

void check_names(std::string_view kernel, std::string_view option,
                 std::span<const std::string> names, std::span<const Argument> arguments) {
  for (const std::string& name : names) {
    if (std::ranges::count(arguments, name, &Argument::name) > 0) continue;
    refuse("{}: '{}' names '{}', but the arguments are {}", kernel, option, name,
           join(arguments, ", ", &Argument::name));
  }
}

}  // namespace

class Autotuner::State {
 public:
  /// Decides, for a contest that has no ranking yet, whether to run it now.
  using MayRun = std::function<bool(const Contest&)>;

  State(std::vector<Configuration> configurations, AutotuneOptions options)
      : configurations_(std::move(configurations)), options_(std::move(options)) {}

  std::span<const Configuration> configurations() const { return configurations_; }
  std::string_view name() const { return configurations_[0].kernel.name(); }

  std::shared_ptr<const Ranking> ranking(const Device& device, const ShapeOf& shape_of,
                                         std::span<const Argument> arguments,
                                         const MayRun& may_run) {
    const std::lock_guard lock(mutex_);
    std::string& key = key_;
    key = device.name();
    autotune::append_size_class(arguments, options_, key);
    if (const auto found = by_launch_.find(key); found != by_launch_.end()) return found->second;
    const size_t class_length = key.size();
    autotune::append_exact_sizes(arguments, key);
    if (const auto found = by_launch_.find(key); found != by_launch_.end()) return found->second;

    check_names(name(), "key", options_.key.value_or(std::vector<std::string>()), arguments);
    check_names(name(), "unchecked", options_.unchecked, arguments);
    const autotune::Traces& traces =
        traces_.try_emplace(device.name(), device, configurations_).first->second;
    Contest contest(device, configurations_, traces, shape_of, arguments);
    const std::string size_class = key.substr(0, class_length);
    const std::string contest_key = fmt::format(
        "{} {} {} {} {}", traces.identity, contest.line_up(), options_.tolerance.value_or(-1),
        join(options_.unchecked, ","), size_class.substr(device.name().size()));
    std::shared_ptr<const Ranking>& ranking = by_contest_[contest_key];
    if (!ranking) ranking = settle(contest, contest_key, may_run);
    if (!ranking) return std::make_shared<const Ranking>(contest.untimed_ranking());
    if (by_launch_.size() == most_launches_known) by_launch_.clear();
    return by_launch_[contest.has_refusals() ? key : size_class] = ranking;
  }

  /// The caller is inside `ranking`.
  void remark_once(const std::string& text) {
    if (remarks_.insert(text).second) write_if_possible(stderr, text);
  }

 private:
  static constexpr size_t most_launches_known = 4096;

  /// Null if the ranking is not on disk, and the contest may not run.
  std::shared_ptr<const Ranking> settle(Contest& contest, const std::string& key,
                                        const MayRun& may_run) {
    std::optional<Ranking> ranking = stored_.read(key, contest.untimed_ranking());
    if (!ranking) {
      if (contest.has_choice() && !may_run(contest)) return nullptr;
      ranking = contest.run(options_);
      stored_.write(key, *ranking);
    }
    return std::make_shared<const Ranking>(std::move(*ranking));
  }

  const std::vector<Configuration> configurations_;
  const AutotuneOptions options_;
  std::mutex mutex_;  // It guards all the rest, and is held while tuning.
  std::string key_;   // Reused, so that a look-up does not allocate.
  /// The key is the device and the size class. If a launch contract refuses some sizes of the
  /// class, other sizes may have more contenders, so the key then has the exact sizes too.
  std::unordered_map<std::string, std::shared_ptr<const Ranking>> by_launch_;
  std::map<std::string, std::shared_ptr<const Ranking>> by_contest_;
  std::map<std::string, autotune::Traces> traces_;  // By device.
  autotune::StoredRankings stored_;
  std::set<std::string> remarks_;
};

Autotuner::Autotuner(std::vector<Configuration> configurations, AutotuneOptions options) {
  if (configurations.empty()) refuse("autotune: there is no configuration to choose from");
  if (options.tolerance && !(std::isfinite(*options.tolerance) && *options.tolerance >= 0))
    refuse("autotune: the tolerance is {}, but must be finite and at least 0", *options.tolerance);
  state_ = std::make_shared<State>(std::move(configurations), std::move(options));
}

Ranking Autotuner::tune(const Device& device, const ShapeOf& shape_of,
                        std::span<const Argument> arguments) const {
  return *state_->ranking(device, shape_of, arguments, [&](const Contest& contest) {
    if (const Argument* input = pending_input(contest, arguments, nullptr)) {
      refuse("{}: tuning reads '{}', but the work that writes it has not been submitted",
             state_->name(), input->name);
    }
    return true;
  });
}

size_t Autotuner::launch(Commands& commands, const ShapeOf& shape_of,
                         std::span<const Argument> arguments, const AreReady& are_ready) const {
  const auto may_run = [&](const Contest& contest) {
    const runtime::Recording& list = commands.recording();
    if (list.wanted != nullptr) return false;  // It is the dry run of `compile_ahead`.
    const Argument* input = pending_input(contest, arguments, &list);
    if (input == nullptr && (!are_ready || are_ready())) return true;
    state_->remark_once(fmt::format(
        "lanewise: {} runs untuned, because {}. Call tune() first, with arguments of these "
        "sizes.\n",
        state_->name(),
        input != nullptr ? fmt::format("the work that writes '{}' has not run yet", input->name)
                         : "a graph is being recorded"));
    return false;
  };
  const std::shared_ptr<const Ranking> ranking =
      state_->ranking(commands.device(), shape_of, arguments, std::ref(may_run));

  // The winner's contract may refuse other sizes of the class than those that it won with.
  const std::span<const Configuration> configurations = state_->configurations();
  std::vector<std::optional<Error>> misfits;
  for (const Trial& trial : ranking->trials) {
    try {
      commands.launch(configurations[trial.configuration].kernel, shape_of(trial.configuration),
                      arguments);
      return trial.configuration;
    } catch (const Error& error) {
      if (!autotune::is_misfit(error)) throw;
      misfits.resize(configurations.size());
      misfits[trial.configuration] = error;
    }
  }
  autotune::fail_all(configurations, misfits);
}

std::string Ranking::to_string() const {
  const bool has_skips =
      std::ranges::any_of(trials, [](const Trial& trial) { return !trial.skipped.empty(); });
  Table table({{"configuration"}, {"time (us)", Align::right}, {has_skips ? "skipped" : ""}});
  for (const Trial& trial : trials) {
    table.add_row({trial.name, trial.seconds ? fmt::format("{:.1f}", *trial.seconds * 1e6) : "",
                   trial.skipped.substr(0, trial.skipped.find('\n'))});
  }
  return table.to_string();
}

}  // namespace lanewise
