#include <algorithm>

#include <lanewise/runtime/registry.h>

#include "base/fail.h"
#include "base/join.h"

namespace lanewise {

void Registry::add(Entry entry) {
  if (entry.name.empty() || entry.dtypes.empty() || !entry.define) {
    refuse("Registry::add: the entry '{}' needs a name, a dtype and a function", entry.name);
  }
  const auto place = std::ranges::lower_bound(entries_, entry.name, {}, &Entry::name);
  if (place != entries_.end() && place->name == entry.name) {
    refuse("Registry::add: there is already a kernel named '{}'", entry.name);
  }
  entries_.insert(place, std::move(entry));
}

const Registry::Entry& Registry::entry(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) {
    refuse("there is no kernel '{}'; the kernels are {}", name, join(entries_, ", ", &Entry::name));
  }
  return *found;
}

KernelDef Registry::find(std::string_view name, DType dtype, const Target& target) const {
  const Entry& found = entry(name);
  if (std::ranges::count(found.dtypes, dtype) == 0) {
    refuse("the kernel '{}' does not take {}; it takes {}", name, dtype,
           join(found.dtypes, ", ", [](DType known) { return name_of(known); }));
  }
  return found.define(dtype, target);
}

}  // namespace lanewise
