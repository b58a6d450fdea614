#pragma once

#include <memory>

#include <lanewise/ops/epilogue.h>

namespace lanewise::python {

/// An `EpilogueSite` as Python holds it. Python may keep it for longer than the site lives.
struct PythonSite {
  std::weak_ptr<const EpilogueSite> site;
};

}  // namespace lanewise::python
