#include <algorithm>

#include <lanewise/base/dims.h>

#include "base/join.h"

namespace lanewise {

void Dims::push_back_on_heap(int64_t value) {
  if (many_.empty()) many_.assign(few_.begin(), few_.end());
  many_.push_back(value);
}

Dims Dims::without(int index) const {
  Dims rest;
  for (int i = 0; i < size(); ++i) {
    if (i != index) rest.push_back((*this)[i]);
  }
  return rest;
}

int64_t Dims::product() const {
  // Unsigned, because huge extents may come before a zero.
  uint64_t product = 1;
  for (const int64_t value : *this) product *= static_cast<uint64_t>(value);
  return static_cast<int64_t>(product);
}

std::string Dims::to_string() const {
  return "[" + join(*this, ", ", [](int64_t value) { return std::to_string(value); }) + "]";
}

bool Dims::operator==(const Dims& other) const {
  return std::equal(begin(), end(), other.begin(), other.end());
}

}  // namespace lanewise
