#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ops/attention.h>
#include <lanewise/ops/norm.h>
#include <lanewise/ops/random.h>
#include <lanewise/ops/reduce.h>
#include <lanewise/ops/rope.h>
#include <lanewise/ops/sample.h>
#include <lanewise/runtime/commands.h>

// The ops of `lanewise run`, as data.

namespace lanewise::cli {

/// What the options of any op can set.
struct Settings {
  std::optional<int> axis;
  Dims axes;
  bool descending = false;
  int64_t run = 0;

  std::optional<DType> dtype;
  Dims shape;
  Scalar start = 0;
  Scalar stop = 0;
  Scalar step = 1;
  FillRandomOptions fill;
  UniformOptions uniform;
  NormalOptions normal;
  AttentionOptions attention;
  int function = 0;  ///< A member of the op's enumeration.
  ReduceOptions reduce;
  bool exclusive = false;
  float scale = 1;
  NormOptions norm;
  RopeOptions rope;
  std::optional<int64_t> size;
  int64_t k = 0;
  bool smallest = false;
  SampleOptions sample;

  /// Whether a file is waiting for the second result.
  bool saves_second_result = false;
};

struct OperationOption {
  std::string flag;
  std::string value;  ///< As the help names it. Empty if the flag takes none.
  std::string help;
  /// Throws `invalid_argument` if the text does not parse.
  void (*store)(Settings& settings, std::string_view text) = nullptr;
  bool is_required = false;
};

using Tensors = std::vector<Tensor>;

struct Operation {
  std::string name;
  std::string summary;
  std::vector<std::string> inputs;
  std::vector<std::string> results;
  std::vector<OperationOption> options;
  /// Records the op. It may leave out a second result that will not be saved.
  Tensors (*record)(Commands& commands, const Tensors& in, const Settings& settings) = nullptr;
};

std::vector<Operation> operations();

}  // namespace lanewise::cli
