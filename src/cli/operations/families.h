#pragma once

#include <initializer_list>

#include "base/join.h"
#include "cli/operations/operation.h"
#include "cli/parse.h"

// The families of ops, and the options that several of them have.

namespace lanewise::cli {

using Text = std::string_view;

OperationOption required(OperationOption option);
OperationOption dtype_option(std::string help);
OperationOption axis_option(std::string help);
OperationOption seed_option();
OperationOption offset_option();

/// Refuses a text that is none of the names.
int position_among(std::span<const Text> names, Text text);

/// `Names` gives those of an enumeration's members, in order.
template <auto Names>
OperationOption function_option() {
  return required({"--function", "NAME", join(Names(), ", "),
                   [](Settings& s, Text t) { s.function = position_among(Names(), t); }});
}

std::vector<Operation> joined(std::initializer_list<std::vector<Operation>> lists);

std::vector<Operation> creation_operations();
std::vector<Operation> ordering_operations();
std::vector<Operation> layout_operations();
std::vector<Operation> indexing_operations();
std::vector<Operation> elementwise_operations();
std::vector<Operation> row_operations();
std::vector<Operation> sampling_operations();
std::vector<Operation> product_operations();

}  // namespace lanewise::cli
