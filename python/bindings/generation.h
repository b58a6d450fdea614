#pragma once

#include <lanewise/models/generation.h>
#include <lanewise/models/model.h>

#include "bindings/parts.h"

// What contexts and engines share. `lanewise._generation` gives the tuples their types.

namespace lanewise::python {

GenerateOptions generate_options_of(const Model& model, const nb::dict& keywords);

nb::object tuple_of(const ReplyPiece& piece);
nb::object tuple_of(const Completion& completion);

}  // namespace lanewise::python
