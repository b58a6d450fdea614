#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "suite/harness/case.h"

namespace lanewise::suite {

enum class Status : uint8_t { passed, failed, skipped };

struct Outcome {
  Status status = Status::passed;
  std::string reason;  ///< Why it failed or was skipped.
};

/// Calls `work`, and turns what it throws into an outcome.
Outcome attempt(const std::function<void()>& work);

/// Throws `Skip` if the device or the host has too little memory for the case and its check.
void require_memory(const Case& tested, const Device& device);

/// The tuning of the case, and the entries of `others` that it leaves open.
Tuning tuning_for(const Case& tested, const Tuning& others);

/// Runs a case and checks it: once submitted directly, and once more, with another poison, as the
/// second replay of a graph, which shows whether it leaves its scratch fit for reuse. A huge case
/// runs only once.
Outcome run_case(const Case& tested, const Device& device);

/// Runs `jobs` cases at once, but huge ones alone, after the others. Calls `report` as each case
/// ends, from one thread at a time.
void run_cases(std::span<const Case> cases, const Device& device, int jobs,
               const std::function<void(const Case&, const Outcome&)>& report);

}  // namespace lanewise::suite
