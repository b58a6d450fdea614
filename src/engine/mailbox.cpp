#include "engine/mailbox.h"

#include <memory>

#include "runtime/device_state.h"

namespace lanewise::engine {

Mailbox::Mailbox(const Device& device, int64_t words) {
  runtime::Backend& backend = *device.state().backend;
  if (backend.is_host_visible()) {
    tensor_ = Tensor::zeros(device, i32, {2, words});
    device.synchronize();
    return;
  }
  const std::shared_ptr<void> memory = backend.mailbox(2 * words * sizeof(int32_t));
  tensor_ = Tensor::wrap(
      device, {.data = memory.get(), .dtype = i32, .shape = {2, words}, .release = [memory] {}});
}

}  // namespace lanewise::engine
