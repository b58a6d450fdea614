#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/shared_library.h"

namespace lanewise::cuda {

using Result = int;
using Handle = void*;  ///< A context, module, function, stream, event or graph.

// Values of the driver's enums.
inline constexpr Result result_out_of_memory = 2;
inline constexpr Result result_deinitialized = 4;
inline constexpr Result result_not_ready = 600;
inline constexpr int attribute_multiprocessors = 16;
inline constexpr int attribute_capability_major = 75;
inline constexpr int attribute_capability_minor = 76;
inline constexpr int attribute_max_shared_bytes = 97;
inline constexpr int function_local_bytes = 3;
inline constexpr int function_registers = 4;
inline constexpr int function_max_dynamic_shared_bytes = 8;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr int capture_relaxed = 2;
inline constexpr unsigned user_object_without_sync = 1;
inline constexpr int launch_cluster_dimension = 4;
inline constexpr int launch_programmatic_serialization = 6;

/// The layout of CUlaunchAttribute.
struct LaunchAttribute {
  int id = 0;
  alignas(8) std::array<uint32_t, 16> value{};
};

/// The layout of CUlaunchConfig.
struct LaunchConfig {
  std::array<int32_t, 3> groups;
  std::array<int32_t, 3> threads;
  int32_t shared_bytes;
  Handle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

/// The part of the CUDA driver API that the back end uses. Device addresses are passed as pointers,
/// which have the size of the driver's integers.
struct Driver {
  /// Loads and initialises the driver, once. Throws `unavailable`.
  static const Driver& get();

  /// Throws `device_failed` or `out_of_memory` unless the call succeeded.
  void check(Result result, const char* doing) const {
    if (result != 0) throw_for(result, doing);
  }
  [[noreturn]] void throw_for(Result result, const char* doing) const;

  SharedLibrary library;
  int version = 0;  ///< Of CUDA, as 12030 stands for 12.3.

  Result (*init)(unsigned) = library["cuInit"];
  Result (*get_version)(int*) = library["cuDriverGetVersion"];
  Result (*get_error_string)(Result, const char**) = library["cuGetErrorString"];

  Result (*device_count)(int*) = library["cuDeviceGetCount"];
  Result (*device_get)(int*, int) = library["cuDeviceGet"];
  Result (*device_name)(char*, int, int) = library["cuDeviceGetName"];
  Result (*device_attribute)(int*, int, int) = library["cuDeviceGetAttribute"];
  Result (*device_memory)(size_t*, int) = library["cuDeviceTotalMem_v2"];
  Result (*memory_info)(size_t*, size_t*) = library["cuMemGetInfo_v2"];

  Result (*retain_primary_context)(Handle*, int) = library["cuDevicePrimaryCtxRetain"];
  Result (*get_context)(Handle*) = library["cuCtxGetCurrent"];
  Result (*set_context)(Handle) = library["cuCtxSetCurrent"];
  Result (*synchronize_context)() = library["cuCtxSynchronize"];

  Result (*allocate)(void**, size_t) = library["cuMemAlloc_v2"];
  Result (*free)(void*) = library["cuMemFree_v2"];
  Result (*allocate_pinned)(void**, size_t, unsigned) = library["cuMemHostAlloc"];
  Result (*free_pinned)(void*) = library["cuMemFreeHost"];
  Result (*copy)(void*, const void*, size_t, Handle) = library["cuMemcpyAsync"];
  Result (*set_bytes)(void*, unsigned char, size_t, Handle) = library["cuMemsetD8Async"];

  Result (*load_module)(Handle*, const void*) = library["cuModuleLoadData"];
  Result (*unload_module)(Handle) = library["cuModuleUnload"];
  Result (*get_function)(Handle*, Handle, const char*) = library["cuModuleGetFunction"];
  Result (*function_attribute)(int*, int, Handle) = library["cuFuncGetAttribute"];
  Result (*set_function_attribute)(Handle, int, int) = library["cuFuncSetAttribute"];
  Result (*launch)(const LaunchConfig*, Handle, void**, void**) = library["cuLaunchKernelEx"];

  Result (*encode_tensor_map)(void* map, int type, unsigned rank, void* data,
                              const uint64_t* extents, const uint64_t* strides, const uint32_t* box,
                              const uint32_t* steps, int interleave, int swizzle, int promotion,
                              int fill) = library["cuTensorMapEncodeTiled"];

  Result (*create_stream)(Handle*, unsigned) = library["cuStreamCreate"];
  Result (*destroy_stream)(Handle) = library["cuStreamDestroy_v2"];
  Result (*stream_id)(Handle, uint64_t*) = library["cuStreamGetId"];
  Result (*synchronize_stream)(Handle) = library["cuStreamSynchronize"];
  Result (*wait_for_event)(Handle stream, Handle event, unsigned) = library["cuStreamWaitEvent"];

  Result (*create_event)(Handle*, unsigned) = library["cuEventCreate"];
  Result (*destroy_event)(Handle) = library["cuEventDestroy_v2"];
  Result (*record_event)(Handle, Handle) = library["cuEventRecord"];
  Result (*query_event)(Handle) = library["cuEventQuery"];
  Result (*synchronize_event)(Handle) = library["cuEventSynchronize"];
  Result (*elapsed_milliseconds)(float*, Handle, Handle) = library["cuEventElapsedTime"];

  Result (*begin_capture)(Handle, int) = library["cuStreamBeginCapture_v2"];
  Result (*end_capture)(Handle, Handle*) = library["cuStreamEndCapture"];
  Result (*destroy_graph)(Handle) = library["cuGraphDestroy"];
  Result (*instantiate_graph)(Handle*, Handle, uint64_t) = library["cuGraphInstantiateWithFlags"];
  Result (*destroy_executable)(Handle) = library["cuGraphExecDestroy"];
  Result (*launch_graph)(Handle, Handle) = library["cuGraphLaunch"];

  Result (*is_capturing)(Handle, int*) = library["cuStreamIsCapturing"];
  Result (*capture_info)(Handle stream, int* status, uint64_t* id, Handle* graph,
                         const Handle** nodes,
                         size_t* count) = library["cuStreamGetCaptureInfo_v2"];
  Result (*exchange_capture_mode)(int*) = library["cuThreadExchangeStreamCaptureMode"];
  Result (*create_user_object)(Handle*, void* data, void (*destroy)(void*), unsigned references,
                               unsigned flags) = library["cuUserObjectCreate"];
  Result (*retain_user_object)(Handle graph, Handle object, unsigned references,
                               unsigned flags) = library["cuGraphRetainUserObject"];
  Result (*release_user_object)(Handle, unsigned references) = library["cuUserObjectRelease"];
};

}  // namespace lanewise::cuda
