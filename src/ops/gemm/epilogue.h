#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <lanewise/ops/epilogue.h>

#include "ops/gemm/site.h"
#include "ops/view_form.h"

// An epilogue is a chain of steps, each a function of values at a `Site`. The op that owns a step
// writes it once, and it then runs after every main loop. At most one step may halve the width, and
// only the last may store.

namespace lanewise::ops::gemm {

class StepInputs;

struct Step {
  /// Maps f32 values. The result of a step that stores is ignored.
  Val (*apply)(const Site& site, const Val& values, const StepInputs& in) = nullptr;
  /// Loads more operands. As with the others, a GEMV does so before its main loop.
  std::vector<Val> (*preload)(const Site& site, const StepInputs& in) = nullptr;
  /// Whether it ignores coordinates and pairs, which lets the GEMM compute C^T = B^T A^T.
  bool is_elementwise = false;
  /// Whether each pair of columns gives one value. The step's site is that of its results.
  bool halves = false;
  /// Whether it owns the store. The GEMM's `out` then gives only the shape.
  bool stores = false;
  /// Trace-time constants, for the step's own use.
  int choice = 0;
  Epilogue custom;

  bool operator==(const Step&) const = default;
};

/// What a step does with an argument.
enum class Role : uint8_t {
  operand,         ///< It has the shape of the step's results, and is loaded for the step.
  residual,        ///< An operand that may be `out` itself.
  matrix_operand,  ///< An operand of [matrices, columns], with a row for each weight matrix.
  input,           ///< The step reads it by name.
  output,          ///< The step updates it by name.
  scalar,          ///< An f32 or an i64.
};

struct StepParameter {
  size_t step = 0;
  std::string name;
  Role role = Role::operand;
  ViewForm form;
  int rank = 0;

  bool operator==(const StepParameter&) const = default;
};

struct EpilogueSpec {
  ViewForm out;
  int rank = 3;
  std::vector<Step> steps;
  std::vector<StepParameter> parameters;

  /// The number of steps up to and including the one that halves, or 0 if none does.
  size_t wide_steps() const;
  bool halves() const { return wide_steps() > 0; }
  bool stores() const { return !steps.empty() && steps.back().stores; }
  bool operator==(const EpilogueSpec&) const = default;
};

/// The device side of an `EpilogueSpec`. It declares the steps' parameters and "out".
class GemmEpilogue {
 public:
  /// The operands of some steps, by their number.
  using Loaded = std::map<size_t, std::vector<Val>>;

  GemmEpilogue(Kernel& k, const EpilogueSpec& spec);

  const EpilogueSpec& spec() const { return spec_; }
  const View& out() const { return views_.at("out"); }

  /// The site of `width` adjacent accumulators. Both that and `column` must be even.
  VectorSite site(const Val& row, const Val& column, int width, const Val& matrix) const;

  /// Loads operands early, to hide their latency. With `only_by_matrix` it loads just those that
  /// are the same in every row, so that several sites can share them.
  Loaded preload(const Site& site, bool only_by_matrix = false) const;
  /// Applies the steps from `first` up to `end`.
  Val apply(const Site& site, const Val& values, size_t first, size_t end,
            const Loaded& early = {}) const;
  /// Applies all the steps, and stores the result unless the last one has.
  void finish(const Site& site, const Val& acc, const Loaded& early = {}) const;

 private:
  friend class StepInputs;

  std::vector<Val> load(const Site& site, size_t step) const;

  const EpilogueSpec& spec_;
  std::map<std::string_view, View> views_;
  std::map<std::string_view, Val> scalars_;
};

class StepInputs {
 public:
  const View& view(std::string_view name) const { return epilogue.views_.at(name); }
  const Val& scalar(std::string_view name) const { return epilogue.scalars_.at(name); }

  const GemmEpilogue& epilogue;
  const Step& step;
  /// The elements of its operands, with f16 and bf16 as f32, and then what `preload` gave.
  std::vector<Val> operands;
};

}  // namespace lanewise::ops::gemm
