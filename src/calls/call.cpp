#include "calls/call.h"

#include "base/fail.h"

namespace lanewise::calls {

Results Call::pair(std::string_view name) {
  auto tensors = get<Results>(name);
  if (tensors.size() != 2) {
    refuse("{}: '{}' needs two tensors, but has {}", call_name(), name, tensors.size());
  }
  return tensors;
}

}  // namespace lanewise::calls
