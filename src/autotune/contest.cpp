#include "autotune/contest.h"

#include <algorithm>
#include <utility>

#include <lanewise/runtime/host_array.h>

#include "autotune/agreement.h"
#include "autotune/timing.h"
#include "base/fail.h"
#include "base/hash.h"
#include "base/join.h"
#include "ir/print.h"
#include "runtime/binding.h"
#include "runtime/device_state.h"

namespace lanewise::autotune {

bool is_misfit(const Error& error) {
  const ErrorCode code = error.code();
  return code == ErrorCode::invalid_kernel || code == ErrorCode::invalid_argument ||
         code == ErrorCode::unsupported || code == ErrorCode::compile_failed;
}

void fail_all(std::span<const Configuration> configurations,
              std::span<const std::optional<Error>> misfits) {
  const Error& first = misfits[0].value();
  std::string reasons;
  bool are_all_alike = true;
  for (size_t i = 0; i < misfits.size(); ++i) {
    const std::string_view reason = misfits[i].value().what();
    reasons += fmt::format("\n  {}: {}", configurations[i].name, reason);
    are_all_alike = are_all_alike && reason == first.what();
  }
  if (are_all_alike) throw Error(first);
  fail(first.code(), "{}: none of its {} configurations can run:{}",
       configurations[0].kernel.name(), configurations.size(), reasons);
}

Traces::Traces(const Device& device, std::span<const Configuration> configurations) {
  std::string text = fmt::format("{} {}\n", LANEWISE_VERSION, device.description());
  for (const auto& [name, kernel] : configurations) {
    text += name + "\n";
    try {
      const std::shared_ptr<runtime::TracedKernel> traced = device.state().kernels.trace(kernel);
      text += fmt::format("{}{}\n", ir::to_string(*traced->prepared),
                          traced->prepared->signature.resident_groups);
      misfits.emplace_back();
    } catch (const Error& error) {
      if (!is_misfit(error)) throw;
      misfits.emplace_back(error);
    }
  }
  identity = digest(text);
}

Contest::Contest(const Device& device, std::span<const Configuration> configurations,
                 const Traces& traces, const Autotuner::ShapeOf& shape_of,
                 std::span<const Argument> arguments)
    : device_(device),
      configurations_(configurations),
      arguments_(arguments),
      misfits_(traces.misfits) {
  for (size_t i = 0; i < configurations.size(); ++i) {
    if (misfits_[i]) continue;
    Contender contender{i, shape_of(i), device.state().kernels.trace(configurations[i].kernel)};
    try {
      const runtime::Binding checked(device, contender.signature(), contender.shape, arguments);
      contenders_.push_back(std::move(contender));
    } catch (const Error& error) {
      if (!is_misfit(error)) throw;
      misfits_[i] = error;
      has_refusals_ = true;
    }
  }
  if (contenders_.empty()) fail_all(configurations_, misfits_);
}

std::string Contest::line_up() const {
  return join(contenders_, " ", [](const Contender& each) {
    return fmt::format("{}:{}", each.position, each.shape.threads);
  });
}

bool Contest::reads(const Argument& argument) const {
  return std::ranges::any_of(contenders_, [&](const Contender& each) {
    return may_read(*each.traced->prepared, argument.name);
  });
}

Ranking Contest::untimed_ranking() const {
  Ranking ranking;
  for (const Contender& each : contenders_)
    ranking.trials.push_back({each.position, configurations_[each.position].name});
  for (size_t i = 0; i < misfits_.size(); ++i) {
    if (const std::optional<Error>& misfit = misfits_[i])
      ranking.trials.push_back({i, configurations_[i].name, std::nullopt, misfit->what()});
  }
  return ranking;
}

Ranking Contest::run(const AutotuneOptions& options) {
  if (!has_choice()) return untimed_ranking();
  compile();
  std::vector<const ir::Function*> kernels;
  for (const Contender& each : contenders_) kernels.push_back(&*each.traced->prepared);
  const Sandbox sandbox(kernels, arguments_);
  compare(sandbox, options);

  Ranking ranking = untimed_ranking();
  if (device_.target().is_checked || !has_choice()) return ranking;
  const std::vector<double> seconds =
      time_in_turns(device_, sandbox, contenders_.size(), [&](Commands& commands, size_t i) {
        commands.launch(configurations_[contenders_[i].position].kernel, contenders_[i].shape,
                        sandbox.arguments());
      });
  for (size_t i = 0; i < seconds.size(); ++i) ranking.trials[i].seconds = seconds[i];
  std::ranges::stable_sort(std::span(ranking.trials).first(seconds.size()), {}, &Trial::seconds);
  return ranking;
}

void Contest::compile() const {
  try {
    Commands commands(device_);
    commands.compile_ahead([&] {
      for (const Contender& each : contenders_)
        commands.launch(configurations_[each.position].kernel, each.shape, arguments_);
    });
  } catch (const Error& error) {
    if (!is_misfit(error)) throw;  // Otherwise `run_once` finds out whose it is.
  }
}

bool Contest::run_once(const Contender& contender, const Sandbox& sandbox) {
  const auto& [name, kernel] = configurations_[contender.position];
  try {
    Commands commands(device_);
    sandbox.reset(commands);
    commands.launch(kernel, contender.shape, sandbox.arguments());
    run_unprofiled(commands);
    return true;
  } catch (const Error& error) {
    if (!is_misfit(error)) fail(error.code(), "{}\n  while tuning, with {}", error.what(), name);
    misfits_[contender.position] = error;
    return false;
  }
}

void Contest::compare(const Sandbox& sandbox, const AutotuneOptions& options) {
  const double tolerance = options.tolerance.value_or(default_tolerance(arguments_));
  std::vector<Sandbox::Output> outputs;
  for (const Sandbox::Output& output : sandbox.outputs()) {
    if (std::ranges::count(options.unchecked, output.name) == 0) outputs.push_back(output);
  }
  std::vector<HostArray> expected;
  std::vector<Contender> sound;
  for (const Contender& contender : contenders_) {
    if (!run_once(contender, sandbox)) continue;
    sound.push_back(contender);
    for (size_t i = 0; i < outputs.size(); ++i) {
      HostArray result(outputs[i].tensor);
      if (sound.size() == 1) {
        expected.push_back(std::move(result));
      } else if (const auto difference = disagreement(expected[i], result, tolerance)) {
        fail(ErrorCode::invalid_kernel,
             "{}: the configurations ({}) and ({}) disagree on '{}': {}. If that is only rounding, "
             "raise the tolerance from {}, or name the output as unchecked",
             contender.signature().name, configurations_[sound[0].position].name,
             configurations_[contender.position].name, outputs[i].name, *difference, tolerance);
      }
    }
  }
  contenders_ = std::move(sound);
  if (contenders_.empty()) fail_all(configurations_, misfits_);
}

}  // namespace lanewise::autotune
