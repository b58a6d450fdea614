#include <exception>

#include <lanewise/base/error.h>

#include "bindings/parts.h"
#include "bindings/shutdown.h"
#include "bindings/unlocked.h"
#include "schema/value.h"

namespace lanewise::python {
namespace {

nb::object exception_type(ErrorCode code) {
  const auto own = [](const char* name) {
    return nb::object(nb::module_::import_("lanewise._errors").attr(name));
  };
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::bad_format: return nb::borrow(PyExc_ValueError);
    case ErrorCode::invalid_kernel: return own("InvalidKernelError");
    case ErrorCode::unsupported: return nb::borrow(PyExc_NotImplementedError);
    case ErrorCode::unavailable: return own("UnavailableError");
    case ErrorCode::out_of_memory: return nb::borrow(PyExc_MemoryError);
    case ErrorCode::kernel_fault: return own("KernelFaultError");
    case ErrorCode::io: return nb::borrow(PyExc_OSError);
    case ErrorCode::compile_failed:
    case ErrorCode::device_failed:
    case ErrorCode::internal: break;
  }
  return nb::borrow(PyExc_RuntimeError);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const schema::SignatureError& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
  } catch (const Error& error) {
    PyErr_SetString(exception_type(error.code()).ptr(), error.what());
  }
}

}  // namespace
}  // namespace lanewise::python

NB_MODULE(_core, core) {  // NOLINT: the macro's own names and parameters
  using namespace lanewise::python;
  nb::register_exception_translator(translate);
  guard_against_forks();
  prepare_for_shutdown(core);
  core.attr("version") = LANEWISE_VERSION;
  bind_device(core);
  bind_tensor(core);

  auto dsl = nb::borrow<nb::module_>(PyImport_AddModule("lanewise.dsl"));
  dsl.doc() = "The kernel language. It works only in a function that Lanewise is tracing.";
  nb::module_::import_("lanewise").attr("dsl") = dsl;
  bind_values(dsl);
  bind_functions(dsl);
  bind_control(dsl);
  bind_views(dsl);
  bind_epilogue_site(dsl);
  bind_units(dsl);

  auto tiles = nb::borrow<nb::module_>(PyImport_AddModule("lanewise.tiles"));
  tiles.doc() = "Tiles as values: matrices that a whole group loads, multiplies and stores.";
  nb::module_::import_("lanewise").attr("tiles") = tiles;
  bind_tiles(tiles, dsl);

  bind_definitions(core);
  bind_calls(core);
  bind_autotune(core);
  bind_descriptions(core);
  bind_inference(core);
  bind_recorder(core);
  bind_profiler(core);
  bind_weights(core);
  bind_tokenizer(core);
  bind_models(core);
  bind_engine(core);
}
