#pragma once

#include <list>
#include <optional>
#include <span>
#include <vector>

#include <lanewise/ops/rope.h>

#include "bindings/cuda_caller.h"
#include "bindings/dlpack.h"
#include "bindings/recorder.h"
#include "schema/schema.h"

namespace lanewise::python {

/// The options of a `RopeTable`, and a table for each device that has needed one.
struct RopeTables {
  explicit RopeTables(const nb::tuple& slots);
  const RopeTable& on(const Device& device);

  nb::tuple texts;  ///< Keeps alive the Python objects that `options` refer to.
  std::vector<schema::NamedValue> options;
  std::list<std::pair<Device, RopeTable>> tables;
};

/// Converts the Python arguments of one call to schema values. The objects must outlive this.
///
/// The call runs on the device of its first `Tensor`, `PackedWeights` or CUDA array. With only host
/// arrays, it runs on `host_device`. With no arrays, it runs on `chosen`, or else on the default
/// device.
class CallArguments {
 public:
  /// `slots` starts with an object for each of the op's parameters.
  CallArguments(std::string_view call, const schema::Schema& op, const nb::tuple& slots,
                const std::optional<Device>& chosen, Recorder* recorder = nullptr);
  CallArguments(std::string_view call, const nb::dict& keywords,
                const std::optional<Device>& chosen, Recorder* recorder = nullptr);

  const Device& device() const { return *device_; }
  std::span<schema::Value> values() { return values_; }
  /// The first array of another library, if there is one.
  nb::handle first_array() const;

  // For the arguments that came as keywords.
  std::span<const std::string_view> names() const { return names_; }
  std::vector<schema::NamedValue> named_values() const;

  /// Calls `record` with the GIL released. Unless a graph is being recorded, it then submits the
  /// work, and waits for it if the device runs on the host.
  void run(const std::function<void(Commands&)>& record);

  /// Orders the device's own queue after the work that computes the arrays. Returns false if a
  /// graph is being recorded or captured, so that they may have no values yet. It does not need the
  /// GIL.
  bool await_arrays() const;

  /// Tells the owning library that this argument's arrays were written. For PyTorch, this bumps
  /// autograd's version counter.
  void report_written(size_t position) const;

  /// Converts a result to an array of the same library as the call's first array.
  nb::object result(const Tensor& tensor) const;

 private:
  /// Where an object stands among the arguments.
  struct Place {
    size_t position;
    std::string_view name;
    const schema::Type* type;  ///< Null for a keyword.
    bool is_read = false;      ///< Whether the call is known to read it and not write it.
    int depth = 0;
  };
  struct Imported {
    Imported(nb::handle object, const Kind& kind, std::string_view call, const Place& place,
             schema::Value& its_value)
        : array(object, kind, {call, place.name}), position(place.position), value(&its_value) {}

    ForeignArray array;
    size_t position;
    schema::Value* value;
  };

  /// Calls `convert`, and prefixes any error with the names of the call and the argument.
  template <class Convert>
  std::invoke_result_t<Convert> naming(std::string_view name, const Convert& convert) const;
  void read(nb::handle object, const Place& place, schema::Value& value);
  bool read_native(nb::handle object, schema::Value& value);
  void read_list(nb::handle list, const Place& place, schema::Value& value);
  void read_array(nb::handle object, const Kind& kind, const Place& place, schema::Value& value);
  nb::handle keep(nb::object object) { return kept_.emplace_back(std::move(object)); }
  /// Chooses the device, and then creates the tensors and RoPE tables on it.
  void settle(const std::optional<Device>& chosen);
  Tensor tensor_of(const ForeignArray& array) const;
  Allocators allocators();
  Tensor allocate(DType dtype, const Dims& shape);

  std::string_view call_;
  Recorder* recorder_;
  std::vector<schema::Value> values_;
  std::vector<std::string_view> names_;
  std::vector<nb::object> kept_;
  std::vector<Imported> arrays_;
  std::vector<std::pair<RopeTables*, schema::Value*>> rope_tables_;
  std::optional<Device> device_;
  bool has_arrays_ = false;
  const Kind* result_kind_ = nullptr;  ///< Null if results are returned as `Tensor`s.
  std::optional<CudaCaller> cuda_;
  /// The arrays that the caller's library has allocated for this call.
  std::vector<std::pair<std::shared_ptr<runtime::Buffer>, nb::object>> lent_;
};

}  // namespace lanewise::python
