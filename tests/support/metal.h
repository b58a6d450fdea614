#pragma once

#include "metal_stand_in/controls.h"

namespace lanewise {

/// Loads the library that plays Metal, after which the metal device opens. Null on a system where
/// it is not built: any but Linux with clang.
stand_in::Controls* load_metal_stand_in();

}  // namespace lanewise
