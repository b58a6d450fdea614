#include "suite/harness/fixture.h"

#include <algorithm>
#include <utility>

#include <lanewise/ops/random.h>

#include "suite/harness/parallel.h"
#include "suite/harness/transfer.h"
#include "suite/harness/verdict.h"

namespace lanewise::suite {
namespace {

/// On each side. A whole page, so that the tensor is as well aligned as its buffer.
constexpr int64_t guard_bytes = 4096;

/// What lies between the guards of `buffer`.
Array interior(const Array& buffer, DType dtype, const Placement& placement) {
  return buffer.viewed(dtype, {placement.span}, guard_bytes);
}

Array elements_of(const Array& buffer, DType dtype, const Placement& placement) {
  const Array room = interior(buffer, dtype, placement);
  if (placement.is_dense) {
    return room.viewed(dtype, placement.shape, placement.offset * size_of(dtype));
  }
  return {dtype, placement.shape, [&](int64_t index) { return room[placement.position(index)]; }};
}

Array buffer_holding(const Array& values, const Placement& placement, int64_t bytes,
                     std::byte poison) {
  Array buffer(u8, {bytes});
  in_parallel(bytes, [&](int64_t begin, int64_t end) {
    std::fill(buffer.data() + begin, buffer.data() + end, poison);
  });
  Array room = interior(buffer, values.dtype(), placement);
  if (placement.is_dense) {
    in_parallel(values.size(), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) room.set(placement.offset + i, values[i]);
    });
  } else {
    // On one thread, as elements may share a position.
    for (int64_t i = 0; i < values.size(); ++i) room.set(placement.position(i), values[i]);
  }
  return buffer;
}

}  // namespace

Fixture::Fixture(Device device, std::byte poison) : device_(std::move(device)), poison_(poison) {}

Fixture Fixture::for_recording(Device device) {
  Fixture fixture(std::move(device));
  fixture.has_values_ = false;
  return fixture;
}

Fixture Fixture::like(const Fixture& original) {
  Fixture fixture(original.device_, original.poison_);
  fixture.original_ = &original;
  return fixture;
}

Fixture::Operand& Fixture::add(DType dtype, const Dims& shape, Layout layout) {
  if (dtype == f64 && !device_.target().has_f64) throw Skip(device_.name() + " has no f64");
  const Placement placement(shape, layout);
  const int width = size_of(dtype);
  const Tensor buffer = Tensor::empty(device_, u8, {placement.span * width + 2 * guard_bytes});
  const int64_t offset = guard_bytes / width + placement.offset;
  const Tensor view = buffer.viewed_as(dtype).strided(shape, placement.strides, offset);
  return operands_.emplace_back(Operand{.buffer = buffer, .view = view, .placement = placement});
}

Tensor Fixture::input(DType dtype, const Dims& shape, const Data& data, Layout layout) {
  if (!has_values_) return add(dtype, shape, layout).view;
  if (data.bits && original_ == nullptr) return input(data.generate(dtype, shape), layout);

  Operand& operand = add(dtype, shape, layout);
  operand.is_input = true;
  fill_bytes(operand.buffer, poison_);
  Commands commands(device_);
  if (data.bits) {
    commands.copy(original_->operands_.at(operands_.size() - 1).buffer, operand.buffer);
  } else if (is_float(dtype)) {
    uniform(commands, operand.view, {.low = -1, .high = 1, .seed = operands_.size()});
  } else {
    const Tensor words = operand.view.reshaped({-1}).viewed_as(u32);
    fill_random(commands, words, {.key = squares_key(operands_.size())});
  }
  commands.submit();
  return operand.view;
}

Tensor Fixture::input(const Array& values, Layout layout) {
  Operand& operand = add(values.dtype(), values.shape(), layout);
  if (!has_values_) return operand.view;
  operand.is_input = true;
  operand.before = buffer_holding(values, operand.placement, operand.buffer.size(), poison_);
  upload(*operand.before, operand.buffer);
  return operand.view;
}

Tensor Fixture::in_place(DType dtype, const Dims& shape, const Data& data, Layout layout) {
  if (!has_values_) return add(dtype, shape, layout).view;
  return in_place(data.generate(dtype, shape), layout);
}

Tensor Fixture::in_place(const Array& values, Layout layout) {
  Tensor view = input(values, layout);
  operands_.back().is_output = true;
  return view;
}

Tensor Fixture::output(DType dtype, const Dims& shape, Layout layout) {
  Operand& operand = add(dtype, shape, layout);
  operand.is_output = true;
  return operand.view;
}

void Fixture::arm() {
  for (Operand& operand : operands_) {
    if (!operand.is_input) {
      fill_bytes(operand.buffer, poison_);
    } else if (!operand.before) {
      operand.before = download(operand.buffer);
    } else if (operand.is_output) {
      upload(*operand.before, operand.buffer);
    }
  }
}

Observed Fixture::observe() const {
  Observed seen;
  for (const Operand& operand : operands_) {
    const DType dtype = operand.view.dtype();
    if (operand.before) {
      if (!operand.is_output && !holds(operand.buffer, *operand.before)) {
        mismatch("input {} was changed", seen.inputs.size());
      }
      seen.inputs.push_back(elements_of(*operand.before, dtype, operand.placement));
    }
    if (operand.is_output) {
      const Array after = download(operand.buffer);
      check_guards(operand, after, seen.outputs.size());
      seen.outputs.push_back(elements_of(after, dtype, operand.placement));
    }
  }
  return seen;
}

void Fixture::check_guards(const Operand& operand, const Array& after, size_t number) const {
  const Placement& placement = operand.placement;
  const int width = size_of(operand.view.dtype());
  const int64_t origin = guard_bytes + placement.offset * width;
  const auto expect_poison = [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) {
      if (after.data()[at] == poison_) continue;
      mismatch("a guard of output {} was overwritten, {} bytes from its first element", number,
               at - origin);
    }
  };
  if (placement.is_dense) {
    expect_poison(0, origin);
    expect_poison(origin + operand.view.size_bytes(), after.size());
    return;
  }
  std::vector<bool> is_element(after.size() / width);
  for (int64_t i = 0; i < operand.view.size(); ++i) {
    is_element[guard_bytes / width + placement.position(i)] = true;
  }
  for (int64_t slot = 0; slot < std::ssize(is_element); ++slot) {
    if (!is_element[slot]) expect_poison(slot * width, (slot + 1) * width);
  }
}

}  // namespace lanewise::suite
