#include "support/metal.h"

#include <stdexcept>

#include <dlfcn.h>

namespace lanewise {

stand_in::Controls* load_metal_stand_in() {
#if defined(LANEWISE_METAL_STAND_IN)
  // Global, because the kernels that it compiles call back into it.
  void* library = dlopen(LANEWISE_METAL_STAND_IN, RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return reinterpret_cast<stand_in::Controls* (*)()>(
      dlsym(library, "lanewise_stand_in_controls"))();
#else
  return nullptr;
#endif
}

}  // namespace lanewise
