#include "bindings/dlpack.h"

#include <memory>
#include <span>
#include <vector>

#include <lanewise/runtime/host_array.h>

#include "base/fail.h"
#include "base/join.h"
#include "bindings/conversions.h"
#include "bindings/places.h"
#include "bindings/unlocked.h"
#include "runtime/buffer.h"
#include "runtime/layout.h"

namespace lanewise::python {
namespace {

using Code = nb::dlpack::dtype_code;

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  Code code = is_signed_integer(dtype) ? Code::Int : Code::UInt;
  if (dtype == boolean) code = Code::Bool;
  if (is_float(dtype)) code = dtype == bf16 ? Code::Bfloat : Code::Float;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(bits_of(dtype)), 1};
}

std::optional<DType> dtype_of_dlpack(nb::dlpack::dtype wanted) {
  for (const DType dtype : all_dtypes) {
    if (dlpack_dtype(dtype) == wanted) return dtype;
  }
  return std::nullopt;
}

/// Says whether it could. nanobind tells whether an array is read-only just by refusing it.
bool import(nb::handle source, nb::ndarray<nb::ro>& array, bool& is_read_only) {
  if (nb::ndarray<> writable; nb::try_cast(source, writable, false)) {
    array = nb::ndarray<nb::ro>(writable);
    return true;
  }
  is_read_only = true;
  return nb::try_cast(source, array, false);
}

/// CuPy 14 divides a negative stride by the element's size as if it were unsigned. Multiplying
/// undoes that, and changes no other stride.
Dims strides_of(const nb::ndarray<nb::ro>& array, int size) {
  Dims strides(std::span(array.stride_ptr(), array.ndim()));
  for (int64_t& stride : strides)
    stride = static_cast<int64_t>(static_cast<uint64_t>(stride) * size) / size;
  return strides;
}

/// A Python object that owns `value`.
template <class T>
nb::capsule keeper_of(std::unique_ptr<T> value) {
  const auto destroy = [](void* kept) noexcept { std::default_delete<T>()(static_cast<T*>(kept)); };
  nb::capsule keeper(value.get(), destroy);
  std::ignore = value.release();
  return keeper;
}

template <class... Traits>
nb::object array_at(void* data, DType dtype, const Dims& shape, const Dims& strides,
                    std::pair<int, int> device, nb::handle keeper) {
  const std::vector<size_t> extents(shape.begin(), shape.end());
  return nb::cast(nb::ndarray<nb::array_api, Traits...>(
      data, extents.size(), extents.data(), keeper, strides.begin(), dlpack_dtype(dtype),
      device.first, device.second));
}

}  // namespace

ForeignArray::ForeignArray(nb::handle array, const Kind& kind, std::string_view role)
    : kind_(&kind) {
  if (const nb::object reason = kind.objection ? kind.objection(array) : nb::none();
      !reason.is_none()) {
    throw nb::buffer_error(fmt::format("'{}' {}", role, nb::str(reason).c_str()).c_str());
  }
  memory_.is_read_only = kind.is_immutable;
  std::optional<DType> dtype;
  const nb::object source = kind.capsule_of ? kind.capsule_of(array) : nb::borrow(array);
  if (!import(source, array_, memory_.is_read_only)) {
    if (kind.hides_bf16 && nb::cast<bool>(kind.hides_bf16(array))) dtype = bf16;
    memory_.is_read_only = false;
    if (!dtype || !import(array.attr("view")("uint16"), array_, memory_.is_read_only)) {
      array.attr("__dlpack__")();  // This raises the reason, which nanobind has dropped.
      raise_type_error(fmt::format("'{}' gave no valid DLPack tensor", role));
    }
  }
  if (!dtype) dtype = dtype_of_dlpack(array_.dtype());
  if (!dtype) {
    raise_type_error(fmt::format("'{}' holds {}, but the dtypes are {}", role,
                                 nb::str(nb::getattr(array, "dtype", nb::str("others"))).c_str(),
                                 join(all_dtypes, ", ", name_of)));
  }
  const int device = array_.device_type();
  if (device == nb::device::cuda::value || device == nb::device::cuda_managed::value) {
    gpu_ = array_.device_id();
  } else if (device != nb::device::cpu::value && device != nb::device::cuda_host::value) {
    fail(ErrorCode::unsupported, "'{}' is neither in host memory nor on a CUDA device", role);
  }
  memory_.data = const_cast<void*>(array_.data());
  memory_.dtype = *dtype;
  memory_.shape = Dims(std::span(array_.shape_ptr(), array_.ndim()));
  memory_.strides = strides_of(array_, size_of(*dtype));
}

void* ForeignArray::stream() const {
  // Without an argument, `__dlpack__` orders an array on the default stream.
  return kind_->current_stream ? address_from(kind_->current_stream(gpu_.value_or(0))) : nullptr;
}

Tensor ForeignArray::owned(const Device& device) const {
  ForeignMemory memory = memory_;
  memory.release = [held = array_] {};
  return Tensor::wrap(device, std::move(memory));
}

std::pair<int, int> dlpack_device(const Tensor& tensor) {
  if (const std::optional<int> gpu = cuda_ordinal(tensor.device())) {
    return {nb::device::cuda::value, *gpu};
  }
  return {nb::device::cpu::value, 0};
}

nb::object exported(const Tensor& tensor) {
  if (tensor.device().target().is_checked) return exported_copy(tensor);
  {
    const Unlocked unlocked(tensor.device());
    tensor.device().synchronize();
  }
  if (cuda_ordinal(tensor.device())) tensor.buffer()->note_exported();
  const auto describe = tensor.is_read_only() ? array_at<nb::ro> : array_at<>;
  return describe(tensor.data(), tensor.dtype(), tensor.shape(), tensor.strides(),
                  dlpack_device(tensor), keeper_of(std::make_unique<Tensor>(tensor)));
}

nb::object exported_copy(const Tensor& tensor) {
  std::unique_ptr<HostArray> copy;
  {
    const Unlocked unlocked(tensor.device());
    copy = std::make_unique<HostArray>(tensor);
  }
  void* data = copy->bytes().data();
  return array_at(data, tensor.dtype(), tensor.shape(), runtime::row_major_strides(tensor.shape()),
                  {nb::device::cpu::value, 0}, keeper_of(std::move(copy)));
}

}  // namespace lanewise::python
