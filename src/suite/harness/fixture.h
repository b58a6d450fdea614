#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <lanewise/runtime/tensor.h>

#include "suite/harness/array.h"
#include "suite/harness/data.h"
#include "suite/harness/layout.h"

namespace lanewise::suite {

/// What a check sees: inputs as they were before the call and outputs as they are after it, each in
/// the order in which the case asked for them. An in-place operand is in both lists.
struct Observed {
  std::vector<Array> inputs;
  std::vector<Array> outputs;
};

/// Bytes that make huge floats of either sign, so a stray read of a guard shows in the result too.
/// No element can equal both, so of two runs one finds any element that was never written.
inline constexpr std::byte positive_poison{0x7b};
inline constexpr std::byte negative_poison{0xfb};

/// The tensors of one case. Each lies in a buffer of its own, with poison before it, after it and
/// in its gaps.
class Fixture {
 public:
  explicit Fixture(Device device, std::byte poison = positive_poison);
  /// Its inputs get no values. That saves making them where a case is recorded but never run.
  static Fixture for_recording(Device device);
  /// For preparing the case of `original` again, while that lives. Inputs that the host would make
  /// are copied from there on the device.
  static Fixture like(const Fixture& original);

  const Device& device() const { return device_; }
  bool has_values() const { return has_values_; }

  // Each of these throws `Skip` if the device lacks the dtype.
  Tensor input(DType dtype, const Dims& shape, const Data& data = data::random(),
               Layout layout = Layout::contiguous);
  Tensor input(const Array& values, Layout layout = Layout::contiguous);
  Tensor in_place(DType dtype, const Dims& shape, const Data& data, Layout layout);
  Tensor in_place(const Array& values, Layout layout = Layout::contiguous);
  Tensor output(DType dtype, const Dims& shape, Layout layout = Layout::contiguous);

  /// Readies the tensors for a run: poisons the outputs and restores what is updated in place.
  void arm();

  /// Reads the results of a run. Throws `Mismatch` if it changed an input, or wrote to a guard or a
  /// gap.
  Observed observe() const;

 private:
  struct Operand {
    Tensor buffer;  // Bytes.
    Tensor view;
    Placement placement;
    bool is_input = false;
    bool is_output = false;
    std::optional<Array> before;  // An input's whole buffer.
  };

  Operand& add(DType dtype, const Dims& shape, Layout layout);
  void check_guards(const Operand& operand, const Array& after, size_t number) const;

  Device device_;
  std::byte poison_;
  bool has_values_ = true;
  const Fixture* original_ = nullptr;
  std::vector<Operand> operands_;
};

}  // namespace lanewise::suite
