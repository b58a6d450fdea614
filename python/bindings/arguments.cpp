#include "bindings/arguments.h"

#include <nanobind/stl/string_view.h>

#include <lanewise/ops/elementwise.h>
#include <lanewise/ops/matmul.h>

#include "base/environment.h"
#include "base/fail.h"
#include "bindings/conversions.h"
#include "bindings/unlocked.h"
#include "calls/by_name.h"

namespace lanewise::python {
namespace {

bool is_list(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// Quicker than looking for an attribute that is not there.
bool is_plain(nb::handle object) {
  PyObject* pointer = object.ptr();
  return object.is_none() || PyLong_Check(pointer) || PyFloat_Check(pointer) ||
         PyUnicode_Check(pointer);
}

bool is_array(nb::handle object) { return !is_plain(object) && nb::hasattr(object, "__dlpack__"); }

void refuse_nested_list(nb::handle item, std::string_view name) {
  if (is_list(item)) raise_type_error(fmt::format("'{}' may not be a list of lists", name));
}

}  // namespace

const RopeTable& RopeTables::on(const Device& device) {
  for (const auto& [home, table] : tables) {
    if (home == device) return table;
  }
  const CallArguments arguments(options, device);
  const auto make = [&] {
    const Unlocked unlocked(device);
    return calls::make_rope_table(device, arguments.values());
  };
  RopeTable table = make();
  return tables.emplace_back(device, std::move(table)).second;
}

Device host_device(const std::optional<Device>& chosen) {
  if (chosen && chosen->target().is_checked) return *chosen;
  const bool checks = !chosen && environment("LANEWISE_DEVICE").value_or("").starts_with("check");
  const Unlocked unlocked;
  return checks ? Device::open_default() : Device::open("cpu");
}

CallArguments::CallArguments(const nb::dict& arguments, const std::optional<Device>& chosen) {
  for (const nb::handle object : arguments.values()) {
    if (!is_list(object)) {
      survey(object);
      continue;
    }
    for (const nb::handle item : object) survey(item);
  }
  if (!device_) device_ = first_array_.is_valid() ? host_device(chosen) : chosen;
  if (!device_) {
    const Unlocked unlocked;
    device_ = Device::open_default();
  }
  values_.reserve(arguments.size());
  for (const auto [key, object] : arguments) {
    const auto name = nb::cast<std::string_view>(key);
    if (!object.is_none()) values_.push_back({name, value_of(object, name)});
  }
}

void CallArguments::survey(nb::handle object) {
  if (!is_array(object)) return;
  if (!first_array_.is_valid()) first_array_ = object;
  if (!device_ && nb::isinstance<Tensor>(object)) device_ = nb::cast<Tensor&>(object).device();
}

calls::Value CallArguments::value_of(nb::handle object, std::string_view name) {
  if (object.is_none()) return {};
  if (nb::isinstance<Tensor>(object)) return {nb::cast<Tensor&>(object)};
  if (nb::isinstance<nb::str>(object)) return {nb::cast<std::string_view>(object)};
  if (is_array(object)) {
    const ForeignArray& array = arrays_.emplace_back(object, name);
    const Target& target = device_->target();
    if (target.is_checked || !target.simt) return {array.borrowed(*device_)};
    refuse(
        "'{}' is in host memory, but the call runs on {}; asarray(x, device=...) copies it there",
        name, device_->name());
  }
  if (const std::optional<Scalar> number = number_of(object)) return {*number};
  if (is_list(object)) {
    calls::Value::List items;
    for (const nb::handle item : object) {
      refuse_nested_list(item, name);
      items.push_back(value_of(item, name));
    }
    return {std::move(items)};
  }
  if (DType dtype{}; nb::try_cast(object, dtype, false)) return {name_of(dtype)};
  if (nb::isinstance<Formula>(object)) return {nb::cast<const Formula*>(object)};
  if (nb::isinstance<Epilogue>(object)) return {nb::cast<const Epilogue*>(object)};
  if (nb::isinstance<RopeTables>(object)) return {&nb::cast<RopeTables&>(object).on(*device_)};
  raise_type_error(fmt::format("'{}' is a {}, which is neither a number nor an array with DLPack",
                               name, type_name_of(object)));
}

nb::object CallArguments::result(const Tensor& tensor) const {
  nb::object own = nb::cast(tensor);
  if (!first_array_.is_valid() || nb::isinstance<Tensor>(first_array_)) return own;
  return kind_of(first_array_).attr("adopt")(own);
}

}  // namespace lanewise::python
