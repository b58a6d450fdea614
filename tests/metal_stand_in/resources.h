#pragma once

#include <cstddef>
#include <memory>

#include "metal_stand_in/compiler.h"
#include "metal_stand_in/objects.h"

namespace lanewise::stand_in {

struct Buffer final : Object {
  Buffer(std::shared_ptr<void> its_memory, UInteger its_length);
  void* contents() { return memory.get(); }

  std::shared_ptr<void> memory;
  UInteger length;
};

struct Pipeline final : Object {
  explicit Pipeline(Kernel its_kernel);
  UInteger max_threads();
  UInteger execution_width() { return controls().quirks.wide_simd_groups ? 64 : 32; }

  Kernel kernel;
};

Object* new_command_queue();
Object* new_fence();

}  // namespace lanewise::stand_in
