#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "cli/operations/families.h"

namespace lanewise::cli {

OperationOption required(OperationOption option) {
  option.is_required = true;
  return option;
}

OperationOption dtype_option(std::string help) {
  return {"--dtype", "TYPE", std::move(help),
          [](Settings& s, Text t) { s.dtype = parse_dtype(t); }};
}

OperationOption axis_option(std::string help) {
  return {"--axis", "N", std::move(help),
          [](Settings& s, Text t) { s.axis = parse_integer<int>(t); }};
}

OperationOption seed_option() {
  return {"--seed", "N", "Any 64-bit number (default: 0)",
          [](Settings& s, Text t) { s.uniform.seed = s.normal.seed = parse_integer<uint64_t>(t); }};
}

OperationOption offset_option() {
  return {"--offset", "N", "Where in the stream to start (default: 0)", [](Settings& s, Text t) {
            s.fill.offset = s.uniform.offset = s.normal.offset = parse_integer<uint64_t>(t);
          }};
}

int position_among(std::span<const Text> names, Text text) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) refuse("'{}' is not one of {}", text, join(names, ", "));
  return static_cast<int>(found - names.begin());
}

std::vector<Operation> joined(std::initializer_list<std::vector<Operation>> lists) {
  std::vector<Operation> all;
  for (const std::vector<Operation>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::vector<Operation> operations() {
  return joined({creation_operations(), ordering_operations(), layout_operations(),
                 indexing_operations(), elementwise_operations(), row_operations(),
                 sampling_operations(), product_operations()});
}

}  // namespace lanewise::cli
