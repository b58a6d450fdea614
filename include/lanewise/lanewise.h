#pragma once

// All of Lanewise: the kernel language, its reusable parts, the runtime, the ops and the models.

#include <lanewise/autotune/autotuned.h>
#include <lanewise/base/error.h>
#include <lanewise/codegen/inspect.h>
#include <lanewise/dsl.h>
#include <lanewise/engine/engine.h>
#include <lanewise/formats/npy.h>
#include <lanewise/formats/weight_file.h>
#include <lanewise/models/context.h>
#include <lanewise/ops.h>
#include <lanewise/runtime/commands.h>
#include <lanewise/runtime/device.h>
#include <lanewise/runtime/graph.h>
#include <lanewise/runtime/profiler.h>
#include <lanewise/runtime/registry.h>
#include <lanewise/runtime/run_kernel.h>
#include <lanewise/runtime/tensor.h>
#include <lanewise/tile/activations.h>
#include <lanewise/tile/bitonic.h>
#include <lanewise/tile/merge_path.h>
#include <lanewise/tile/pipeline.h>
#include <lanewise/tile/product.h>
#include <lanewise/tile/radix_select.h>
#include <lanewise/tile/reduce.h>
#include <lanewise/tile/row.h>
#include <lanewise/tile/scan.h>
#include <lanewise/tile/sort_key.h>
#include <lanewise/tile/stream.h>
#include <lanewise/tile/tile_writer.h>
#include <lanewise/tile/transpose.h>
#include <lanewise/tiles.h>
