#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ops/attention/coordinates.h"
#include "ops/attention/kernels.h"

namespace lanewise::ops {

/// The name of the kernel parameter for an array of the mod called `name`.
std::string mod_array_name(std::string_view name, size_t array);

/// Whether the result is `score + slope * distance`, as in ALiBi: the slope is the same for all of
/// a query's keys, and the distance is an integer that grows or falls by one from key to key, or
/// the magnitude of one.
bool adds_linear_bias(const ModProgram& program);

/// A user's `score_mod` or `mask_mod` in a kernel, which replays its program.
class Mod {
 public:
  /// Declares the arrays that the function reads.
  Mod(Kernel& k, std::string_view name, const ModForm& form);

  const ModProgram& program() const { return *program_; }

  /// The function for one query. All that does not depend on the key is computed on construction.
  class Row {
   public:
    Row(const Mod& mod, const Query& query);

    /// The value of a step that is not `is_per_key`.
    const Val& operator[](int step) const { return *values_[step]; }
    /// The function's result. A mask has no `scores`.
    Val result(const Keys& keys, const std::optional<Val>& scores = {}) const;
    /// If the program `adds_linear_bias`: the slope, and what it multiplies.
    Val slope() const;
    Val distances(const Keys& keys) const;

   private:
    using Values = std::vector<std::optional<Val>>;

    Values evaluate(const Keys& keys, const std::optional<Val>& scores) const;
    Val evaluate(int step, const Values& values, const Keys* keys) const;
    Val load(const ModProgram::Step& step, const Values& values) const;
    Val at_first_key(int step, const Keys& keys) const;
    Val distance_as_float(int step, const Keys& keys) const;

    const Mod& mod_;
    const ModProgram& program_;
    Values values_;
  };

 private:
  const ModProgram* program_;
  std::vector<View> arrays_;
};

}  // namespace lanewise::ops
