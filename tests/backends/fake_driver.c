/* A libcuda.so.1 whose GPU has the host's memory and runs no kernels. A test sets and reads its
   variables. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int driver_version = 12000;
int architecture = 90;
int caller_captures = 0; /* Whether the stream 16 is capturing. */

int loaded_modules = 0;
int unloads_in_capture = 0;
int captured_launches = 0;
int early_launches_in_graphs = 0;
int early_launches_in_streams = 0;

static void* capturing_stream = NULL;

#define SUCCEEDS(name) \
  int name(void) { return 0; }
#define MAKES_A_HANDLE(name) \
  int name(void** handle) {  \
    *handle = malloc(1);     \
    return 0;                \
  }
#define FREES(name)        \
  int name(void* handle) { \
    free(handle);          \
    return 0;              \
  }
/* The driver aligns its blocks to 256 bytes. */
#define ALLOCATES(name)                                    \
  int name(void** memory, size_t bytes) {                  \
    const size_t whole = (bytes / 256 + 1) * 256;          \
    *memory = memset(aligned_alloc(256, whole), 0, whole); \
    return 0;                                              \
  }
#define GIVES(name, type, value) \
  int name(type* result) {       \
    *result = value;             \
    return 0;                    \
  }

SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuCtxGetCurrent)
SUCCEEDS(cuCtxSetCurrent)
SUCCEEDS(cuCtxSynchronize)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuFuncGetAttribute)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuTensorMapEncodeTiled)
SUCCEEDS(cuStreamGetId)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamWaitEvent)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventQuery)
SUCCEEDS(cuEventSynchronize)
SUCCEEDS(cuEventElapsedTime)
SUCCEEDS(cuGraphDestroy)
SUCCEEDS(cuGraphLaunch)
SUCCEEDS(cuStreamGetCaptureInfo_v2)
SUCCEEDS(cuThreadExchangeStreamCaptureMode)
SUCCEEDS(cuGraphRetainUserObject)
SUCCEEDS(cuUserObjectCreate)
SUCCEEDS(cuUserObjectRelease)
MAKES_A_HANDLE(cuDevicePrimaryCtxRetain)
MAKES_A_HANDLE(cuStreamCreate)
MAKES_A_HANDLE(cuEventCreate)
MAKES_A_HANDLE(cuGraphInstantiateWithFlags)
FREES(cuStreamDestroy_v2)
FREES(cuEventDestroy_v2)
FREES(cuGraphExecDestroy)
FREES(cuMemFree_v2)
FREES(cuMemFreeHost)
ALLOCATES(cuMemAlloc_v2)
ALLOCATES(cuMemHostAlloc)
GIVES(cuDriverGetVersion, int, driver_version)
GIVES(cuDeviceGetCount, int, 1)
GIVES(cuDeviceTotalMem_v2, size_t, (size_t)80 << 30)
GIVES(cuMemGetInfo_v2, size_t, (size_t)79 << 30)

int cuDeviceGetAttribute(int* value, int which) {
  if (which == 16) *value = 132;
  if (which == 75) *value = architecture / 10;
  if (which == 76) *value = architecture % 10;
  if (which == 97) *value = 227 << 10;
  return 0;
}

int cuMemcpyAsync(void* to, const void* from, size_t bytes) {
  memcpy(to, from, bytes);
  return 0;
}

int cuMemsetD8Async(void* to, unsigned char value, size_t bytes) {
  memset(to, value, bytes);
  return 0;
}

int cuModuleLoadData(void** module) {
  *module = malloc(1);
  ++loaded_modules;
  return 0;
}

int cuModuleUnload(void* module) {
  free(module);
  --loaded_modules;
  unloads_in_capture += caller_captures;
  return 0;
}

int cuStreamBeginCapture_v2(void* stream) {
  capturing_stream = stream;
  return 0;
}

int cuStreamEndCapture(void) {
  capturing_stream = NULL;
  return 0;
}

int cuStreamIsCapturing(void* stream, int* status) {
  *status = stream == (void*)16 ? caller_captures : stream != NULL && stream == capturing_stream;
  return 0;
}

/* CUlaunchAttribute and CUlaunchConfig. */
struct Attribute {
  int id;
  uint64_t value[8];
};
struct Config {
  unsigned sizes[7];
  void* stream;
  struct Attribute* attributes;
  unsigned count;
};

int cuLaunchKernelEx(const struct Config* config) {
  const int programmatic_stream_serialization = 6;
  int is_captured = 0;
  cuStreamIsCapturing(config->stream, &is_captured);
  captured_launches += is_captured;
  for (unsigned i = 0; i < config->count; ++i) {
    if (config->attributes[i].id == programmatic_stream_serialization)
      ++*(is_captured ? &early_launches_in_graphs : &early_launches_in_streams);
  }
  return 0;
}
