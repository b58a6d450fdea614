#pragma once

#include <memory>
#include <string>

#include "runtime/backend.h"
#include "runtime/kernel_cache.h"
#include "runtime/memory_pool.h"
#include "runtime/queue.h"

namespace lanewise::runtime {

/// What a `Device` refers to: a back end, and the parts that work the same on top of any.
class DeviceState {
 public:
  DeviceState(std::string device_name, std::unique_ptr<Backend> device_backend,
              Pipeline pipeline = Pipeline::standard());

  const std::string name;
  const std::unique_ptr<Backend> backend;
  MessageCatalog catalog;
  Queue queue;
  MemoryPool memory;
  MemoryPool zeroed_memory;  ///< Its blocks are zero whenever no kernel is running.
  KernelCache kernels;
};

}  // namespace lanewise::runtime
