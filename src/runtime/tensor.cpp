#include <fmt/format.h>

#include <lanewise/runtime/commands.h>
#include <lanewise/runtime/tensor.h>

#include "base/fail.h"
#include "runtime/buffer.h"
#include "runtime/device_state.h"
#include "runtime/layout.h"

namespace lanewise {

Tensor::Tensor(std::shared_ptr<runtime::Buffer> buffer, DType dtype, const Dims& shape)
    : buffer_(std::move(buffer)),
      shape_(shape),
      strides_(runtime::row_major_strides(shape)),
      dtype_(dtype) {}

Tensor Tensor::empty(const Device& device, DType dtype, const Dims& shape) {
  const int64_t bytes = runtime::checked_bytes("Tensor::empty", dtype, shape);
  return {std::make_shared<runtime::Buffer>(device, device.state().memory, bytes), dtype, shape};
}

Tensor Tensor::zeros(const Device& device, DType dtype, const Dims& shape) {
  Tensor tensor = empty(device, dtype, shape);
  Commands commands(device);
  commands.zero(tensor);
  commands.submit();
  return tensor;
}

Tensor Tensor::from_bytes(const Device& device, DType dtype, const Dims& shape,
                          std::span<const std::byte> bytes) {
  const int64_t wanted = runtime::checked_bytes("Tensor::from", dtype, shape);
  if (static_cast<int64_t>(bytes.size()) != wanted) {
    refuse("Tensor::from: {} of shape {} takes {} bytes, but {} were given", dtype, shape, wanted,
           bytes.size());
  }
  Tensor tensor = empty(device, dtype, shape);
  if (wanted > 0)
    device.state().queue.run({{runtime::Copy{tensor.data(), bytes.data(), bytes.size()}}});
  tensor.buffer_->note_written();
  return tensor;
}

Tensor Tensor::wrap(const Device& device, ForeignMemory memory) {
  const int64_t size = size_of(memory.dtype);
  const bool is_empty = runtime::checked_bytes("Tensor::wrap", memory.dtype, memory.shape) == 0;
  const Dims strides = memory.strides.value_or(runtime::row_major_strides(memory.shape));
  runtime::check_strides("Tensor::wrap", memory.shape, strides);
  if ((memory.data == nullptr && !is_empty) || reinterpret_cast<int64_t>(memory.data) % size != 0) {
    refuse("Tensor::wrap: {} is not the address of a {}", fmt::ptr(memory.data), memory.dtype);
  }
  const runtime::Reach reach =
      is_empty ? runtime::Reach{0, -1} : runtime::reach_of(memory.shape, strides);
  std::byte* lowest = static_cast<std::byte*>(memory.data) + reach.lowest * size;
  Tensor tensor(std::make_shared<runtime::Buffer>(device, lowest, reach.span() * size,
                                                  std::move(memory.release), memory.is_read_only),
                memory.dtype, memory.shape);
  tensor.strides_ = strides;
  tensor.byte_offset_ = -reach.lowest * size;
  return tensor;
}

const Device& Tensor::device() const {
  if (!defined()) refuse("the tensor is undefined: it was made by Tensor() or has been moved from");
  return buffer_->device();
}

int64_t Tensor::extent(int axis) const {
  return shape_[runtime::checked_axis("Tensor::extent", axis, rank())];
}

int64_t Tensor::stride(int axis) const {
  return strides_[runtime::checked_axis("Tensor::stride", axis, rank())];
}

bool Tensor::is_contiguous() const {
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return size() == 0;
    expected *= shape_[axis];
  }
  return true;
}

bool Tensor::is_read_only() const { return defined() && buffer_->is_read_only(); }

void* Tensor::data() const { return defined() ? buffer_->data() + byte_offset_ : nullptr; }

Tensor Tensor::to(const Device& device) const {
  if (device == this->device()) return *this;
  const Mapping<const std::byte> bytes = read<std::byte>();
  return from_bytes(device, dtype_, shape_, bytes.span());
}

}  // namespace lanewise
