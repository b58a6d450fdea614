#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "suite/harness/case.h"

// Cases whose answer is written down, not computed by a reference.

namespace lanewise::suite {

/// `base`, which must pass `check` as well.
Case also(Case base, const Check& check);

/// `base`, whose outputs must start with these values: a list for each output.
Case giving(Case base, const std::vector<std::vector<Scalar>>& outputs);

/// A call that allocates its result, which must have this dtype and shape and these values.
Case example(std::string op, std::string what, DType dtype, const Dims& shape,
             const std::vector<Scalar>& values, const std::function<Tensor(Commands&)>& call);

/// A call that must throw `invalid_argument` and record nothing. It gets its tensors from the
/// fixture.
Case refusal(std::string op, std::string what,
             const std::function<void(Commands&, Fixture&)>& call);

/// A tensor on another device than the fixture's. Throws `Skip` if there is none.
Tensor on_another_device(const Fixture& fixture, DType dtype, const Dims& shape);

}  // namespace lanewise::suite
