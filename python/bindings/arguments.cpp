#include "bindings/arguments.h"

#include <algorithm>
#include <utility>

#include <nanobind/stl/string_view.h>

#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/matmul.h>
#include <lanewise/ops/weights.h>

#include "base/fail.h"
#include "bindings/conversions.h"
#include "bindings/places.h"
#include "bindings/unlocked.h"
#include "ops/attention/mod_program.h"
#include "ops/catalog.h"
#include "runtime/layout.h"

namespace lanewise::python {
namespace {

using schema::Value;

/// Host results up to this size are allocated by the caller's library, which saves a DLPack export.
/// Larger ones come from Lanewise's pool, whose pages are already mapped.
constexpr int64_t largest_lent_host_result = 64 << 10;

/// Whether to read a NumPy array as plain numbers, as in `split(x, np.cumsum(sizes))`. While a
/// graph is recording, only list parameters are read this way: a single number would be frozen into
/// the graph, though the caller may mean to change it between replays.
bool stands_for_numbers(const Kind& kind, const schema::Type* type, bool is_in_graph) {
  return kind.is_plain_numpy && type != nullptr && !type->can_be_tensor() &&
         !(is_in_graph && type->count == schema::Count::one);
}

/// If the object wraps a C++ `T`, stores a pointer to that in `value` and returns true.
template <class T>
bool read_pointer(nb::handle object, Value& value) {
  if (!nb::isinstance<T>(object)) return false;
  value.held = nb::cast<const T*>(object);
  return true;
}

}  // namespace

RopeTables::RopeTables(const nb::tuple& slots) : texts(slots) {
  const schema::Schema& declared = ops::rope_table_schema();
  CallArguments arguments(declared.name, declared, slots, check_device());
  for (size_t i = 0; i < declared.parameters.size(); ++i)
    options.push_back({declared.parameters[i].name, arguments.values()[i]});
}

const RopeTable& RopeTables::on(const Device& device) {
  for (const auto& [home, table] : tables) {
    if (home == device) return table;
  }
  const auto make = [&] {
    const Unlocked unlocked(device);
    return ops::make_rope_table(device, options);
  };
  RopeTable table = make();
  return tables.emplace_back(device, std::move(table)).second;
}

CallArguments::CallArguments(std::string_view call, const schema::Schema& op,
                             const nb::tuple& slots, const std::optional<Device>& chosen,
                             Recorder* recorder)
    : call_(call), recorder_(recorder), values_(op.parameters.size()) {
  for (size_t i = 0; i < values_.size(); ++i) {
    const schema::Parameter& parameter = op.parameters[i];
    const nb::handle object = slots[i];
    if (!object.is_none()) {
      const bool is_renamed = !parameter.python_name.empty() && parameter.bundle.argument.empty();
      read(object,
           {i, is_renamed ? parameter.python_name : parameter.name, &parameter.type,
            parameter.access == schema::Access::read},
           values_[i]);
    } else if (parameter.type.kind == schema::Kind::axis) {
      values_[i].held = schema::no_axis;
    } else if (parameter.name == "axis" && parameter.default_value.is_given()) {
      raise_type_error(fmt::format("{}: 'axis' needs an integer, but got None", call));
    }
  }
  settle(chosen);
}

CallArguments::CallArguments(std::string_view call, const nb::dict& keywords,
                             const std::optional<Device>& chosen, Recorder* recorder)
    : call_(call), recorder_(recorder) {
  values_.reserve(keywords.size());
  for (const auto [key, object] : keywords) {
    if (object.is_none()) continue;
    const Place place{names_.size(), nb::cast<std::string_view>(key), nullptr};
    names_.push_back(place.name);
    read(object, place, values_.emplace_back());
  }
  settle(chosen);
}

template <class Convert>
std::invoke_result_t<Convert> CallArguments::naming(std::string_view name,
                                                    const Convert& convert) const {
  try {
    return convert();
  } catch (const Error& error) {
    fail(error.code(), "{}: '{}': {}", call_, name, error.what());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_OverflowError)) throw;
    throw std::overflow_error(
        fmt::format("{}: '{}': {}", call_, name, nb::str(error.value()).c_str()));
  }
}

void CallArguments::read(nb::handle object, const Place& place, Value& value) {
  PyObject* const pointer = object.ptr();
  if (object.is_none()) return;
  if (place.type != nullptr && place.type->kind == schema::Kind::dtype) {
    value.held = name_of(naming(place.name, [&] { return dtype_from(object); }));
  } else if (place.type != nullptr && place.type->is_mod()) {
    const nb::object trace = nb::module_::import_("lanewise._attention_mods").attr("trace");
    read_list(keep(trace(object, place.name)), {place.position, place.name, nullptr, true}, value);
  } else if (PyBool_Check(pointer)) {
    value.held = pointer == Py_True;
  } else if (PyLong_Check(pointer) || PyFloat_Check(pointer)) {
    value.held = *naming(place.name, [&] { return number_of(object); });
  } else if (PyUnicode_Check(pointer)) {
    value.held = nb::cast<std::string_view>(object);
  } else if (PyTuple_Check(pointer)) {
    read_list(object, place, value);
  } else if (PyList_Check(pointer) || PyRange_Check(pointer)) {
    read_list(keep(nb::tuple(object)), place, value);  // Another thread may change a list.
  } else if (const Kind* kind = kind_of(object);
             kind != nullptr && !stands_for_numbers(*kind, place.type, recorder_ != nullptr)) {
    read_array(object, *kind, place, value);
  } else if (kind != nullptr || is_numpy_scalar(object)) {
    const nb::handle plain = keep(object.attr("tolist")());
    if (is_numpy_scalar(plain))
      raise_type_error(fmt::format("{}: '{}' is a {}, which no dtype holds", call_, place.name,
                                   type_name_of(plain)));
    read(plain, place, value);
  } else if (!read_native(object, value)) {
    if (PyFunction_Check(object.ptr()) != 0) {
      raise_type_error(
          fmt::format("{}: '{}' is a plain function; for an epilogue or a formula, wrap it once in "
                      "lw.Epilogue or lw.Formula",
                      call_, place.name));
    }
    raise_type_error(
        fmt::format("{}: '{}' is a {}, which is neither a number nor an array with DLPack", call_,
                    place.name, type_name_of(object)));
  }
}

bool CallArguments::read_native(nb::handle object, Value& value) {
  if (read_pointer<PackedWeights>(object, value)) {
    if (!device_) device_ = std::get<const PackedWeights*>(value.held)->device();
    return true;
  }
  if (read_pointer<schema::TensorType>(object, value) ||
      read_pointer<schema::Extent>(object, value) || read_pointer<ops::ModProgram>(object, value))
    return true;
  if (DType dtype{}; nb::try_cast(object, dtype, false)) {
    value.held = name_of(dtype);
    return true;
  }
  // `Formula`, `Epilogue` and `RopeTable` are Python classes around native ones.
  if (!nb::hasattr(object, "_native")) return false;
  const nb::handle native = keep(object.attr("_native")());
  if (!nb::isinstance<RopeTables>(native))
    return read_pointer<Formula>(native, value) || read_pointer<Epilogue>(native, value);
  rope_tables_.emplace_back(nb::cast<RopeTables*>(native), &value);
  return true;
}

void CallArguments::read_list(nb::handle list, const Place& place, Value& value) {
  const bool nests = place.type != nullptr && place.type->count == schema::Count::nested;
  if (place.depth > (nests ? 1 : 0)) {
    raise_type_error(fmt::format("{}: '{}' may not be a list of {}", call_, place.name,
                                 nests ? "lists of lists" : "lists"));
  }
  const auto tuple = nb::borrow<nb::tuple>(list);
  auto& items = value.held.emplace<Value::List>(tuple.size());
  for (size_t i = 0; i < items.size(); ++i)
    read(tuple[i], {place.position, place.name, place.type, place.is_read, place.depth + 1},
         items[i]);
}

void CallArguments::read_array(nb::handle object, const Kind& kind, const Place& place,
                               Value& value) {
  const bool is_first = !std::exchange(has_arrays_, true);
  if (kind.is_tensor) {
    const Tensor& tensor = value.held.emplace<Tensor>(*nb::inst_ptr<Tensor>(object));
    if (place.is_read) recorder_ != nullptr ? recorder_->note_read(tensor) : check_computed(tensor);
    if (!device_) device_ = tensor.device();
    return;
  }
  if (is_first && recorder_ == nullptr) result_kind_ = &kind;
  constexpr size_t usual_arrays = 3;
  arrays_.reserve(usual_arrays);
  const ForeignArray& array = arrays_.emplace_back(object, kind, call_, place, value).array;
  const std::optional<int> gpu = array.gpu();
  if (!gpu) return;
  if (recorder_ != nullptr) {
    refuse(
        "{}: '{}' is another library's CUDA array, which a Graph cannot order its work with; "
        "pass its asarray(), or use that library's own graphs",
        call_, place.name);
  }
  if (!device_) device_ = cuda_device(*gpu);
  if (cuda_) return cuda_->add(array);
  cuda_.emplace(array);
}

void CallArguments::settle(const std::optional<Device>& chosen) {
  if (!device_) device_ = has_arrays_ ? host_device(chosen) : chosen;
  if (!device_) {
    const Unlocked unlocked;
    device_ = Device::open_default();
  }
  for (const Imported& each : arrays_) each.value->held = tensor_of(each.array);
  for (const auto& [tables, value] : rope_tables_) value->held = &tables->on(device());
}

Tensor CallArguments::tensor_of(const ForeignArray& array) const {
  const std::optional<int> gpu = array.gpu();
  if (gpu ? cuda_device(*gpu) != device() : !runs_on_host(device())) {
    refuse("{} is {}, but the call runs on {}; asarray(x, device=...) copies it there",
           array.role().quoted(), gpu ? "on " + cuda_device(*gpu).name() : "in host memory",
           device().name());
  }
  if (recorder_ != nullptr) recorder_->note_array(array);
  return naming(array.role().name, [&] {
    return recorder_ != nullptr ? array.owned(device()) : array.borrowed(device());
  });
}

nb::handle CallArguments::first_array() const {
  return arrays_.empty() ? nb::handle(Py_None) : arrays_.front().array.object();
}

std::vector<schema::NamedValue> CallArguments::named_values() const {
  std::vector<schema::NamedValue> named;
  for (size_t i = 0; i < names_.size(); ++i) named.push_back({names_[i], values_[i]});
  return named;
}

Tensor CallArguments::allocate(DType dtype, const Dims& shape) {
  const Kind& kind = cuda_ ? cuda_->kind() : *result_kind_;
  const std::optional<int> gpu = cuda_ ? std::optional(cuda_->gpu()) : std::nullopt;
  if (gpu || shape.product() * size_of(dtype) <= largest_lent_host_result) {
    const Locked locked;
    void* data = nullptr;
    if (nb::object array = kind.allocate(dtype, shape, gpu, data)) {
      Tensor tensor = Tensor::wrap(device(), {data, dtype, shape});
      lent_.emplace_back(tensor.buffer(), std::move(array));
      return tensor;
    }
  }
  return Tensor::empty(device(), dtype, shape);
}

Allocators CallArguments::allocators() {
  Allocators hooks;
  const auto hook = [this](DType dtype, const Dims& shape) { return allocate(dtype, shape); };
  if (cuda_) {
    if (!cuda_->kind().empty.is_valid()) return hooks;
    if (result_kind_ != nullptr) hooks.results = hook;
    if (cuda_->kind().lends_scratch) hooks.scratch = hook;
  } else if (result_kind_ != nullptr && result_kind_->direct && !device().target().is_checked) {
    hooks.results = hook;
  }
  return hooks;
}

void CallArguments::run(const std::function<void(Commands&)>& record) {
  if (recorder_ != nullptr) return recorder_->add(call_, device(), record);
  const Unlocked unlocked(device());
  Commands commands(device(), allocators());
  record(commands);
  if (cuda_) return cuda_->submit(commands);
  const Submission submission = commands.submit();
  if (runs_on_host(device())) submission.wait();
}

bool CallArguments::await_arrays() const {
  if (recorder_ != nullptr || (cuda_ && cuda_->is_capturing(device()))) return false;
  if (Commands nothing(device()); cuda_) cuda_->submit(nothing);
  return true;
}

void CallArguments::report_written(size_t position) const {
  const auto report = [&](const Value& value) {
    const auto* tensor = std::get_if<Tensor>(&value.held);
    if (tensor == nullptr) return;
    if (recorder_ != nullptr) return recorder_->note_written(*tensor);
    report_written_to_lender(*tensor);
  };
  report(values_[position]);
  if (const auto* items = std::get_if<Value::List>(&values_[position].held))
    std::ranges::for_each(*items, report);
  if (recorder_ != nullptr) return;
  for (const Imported& each : arrays_) {
    if (each.position == position) each.array.report_written();
  }
}

nb::object CallArguments::result(const Tensor& tensor) const {
  for (const auto& [buffer, array] : lent_) {
    if (buffer == tensor.buffer()) return array;
  }
  if (recorder_ != nullptr) recorder_->note_written(tensor);
  nb::object own = nb::cast(tensor);
  return result_kind_ != nullptr ? result_kind_->adopt(own) : own;
}

}  // namespace lanewise::python
