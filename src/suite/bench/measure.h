#pragma once

#include <cstdint>
#include <vector>

#include "suite/harness/case.h"

namespace lanewise::suite {

struct Measurement {
  double seconds = 0;         ///< For one call.
  double spread = 0;          ///< The distance between the quartiles, over the median.
  int64_t scratch_bytes = 0;  ///< The allocator's peak beyond inputs and outputs.
  int sets = 1;               ///< Copies of the tensors, which the calls take in turn.
  int calls = 1;              ///< In each timed batch.
  Figures figures;
};

/// A case with its tensors made, which can be measured under one tuning after another.
class Benchmark {
 public:
  /// Throws `Skip` if the case cannot run on this device.
  Benchmark(Case measured, Device device);

  /// Checks the result, then times the call. Throws `Mismatch` if the result is wrong.
  Measurement measure(const Tuning& tuning);

 private:
  /// Gives the scratch memory that the call took.
  int64_t run_and_check(const Tuning& tuning);
  Measurement time_on_device(const Tuning& tuning) const;
  Measurement time_on_host(const Tuning& tuning) const;

  Case case_;
  Device device_;
  Fixture checked_;  // Holds the tensors of the first job.
  std::vector<Job> jobs_;
  OwnTimer own_timer_;
};

/// Of the times of batches, each of `calls` calls: the median, or the mean if they are sustained.
Measurement summarize(std::vector<double> seconds, int calls, Timing timing);

}  // namespace lanewise::suite
