#pragma once

#include <nanobind/nanobind.h>

namespace lanewise::python {

namespace nb = nanobind;

// `lanewise._core`
void bind_device(nb::module_& core);
void bind_tensor(nb::module_& core);
void bind_calls(nb::module_& core);
void bind_autotune(nb::module_& core);
void bind_descriptions(nb::module_& core);
void bind_inference(nb::module_& core);
void bind_recorder(nb::module_& core);
void bind_profiler(nb::module_& core);
void bind_weights(nb::module_& core);
void bind_tokenizer(nb::module_& core);
void bind_models(nb::module_& core);
void bind_engine(nb::module_& core);
void bind_definitions(nb::module_& core);

// `lanewise.dsl`
void bind_values(nb::module_& dsl);
void bind_functions(nb::module_& dsl);
void bind_control(nb::module_& dsl);
void bind_views(nb::module_& dsl);
void bind_epilogue_site(nb::module_& dsl);
void bind_units(nb::module_& dsl);

// `lanewise.tiles`, and the tile operators of `lanewise.dsl.Val`
void bind_tiles(nb::module_& tiles, nb::module_& dsl);

}  // namespace lanewise::python
