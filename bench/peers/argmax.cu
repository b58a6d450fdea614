// CUB's argmax through both of its interfaces, which launch different kernels.

#define CCCL_IGNORE_DEPRECATED_API

#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>

#include "peers.cuh"

namespace peers {
namespace {

template <class T>
T fetch(const T* from) {
  T value;
  check(cudaMemcpy(&value, from, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

}  // namespace

void measure_argmax(const Request& request) {
  const Buffers<float> in = random_inputs(request);
  const int count = static_cast<int>(request.count);

#if CUB_VERSION >= 200800
  const Buffers<float> value(1);
  const Buffers<int64_t> index(1);
  measure(request, "CUB", "ArgMax",
          with_scratch([&](void* scratch, size_t& bytes, cudaStream_t on, int set) {
            return cub::DeviceReduce::ArgMax(scratch, bytes, in[set], value[0], index[0],
                                             request.count, on);
          }),
          [&] { verify_largest(in[0], count, fetch(index[0])); });
#endif

  const Buffers<cub::KeyValuePair<int, float>> pair(1);
  measure(request, "CUB", "ArgMax into a pair",
          with_scratch([&](void* scratch, size_t& bytes, cudaStream_t on, int set) {
            return cub::DeviceReduce::ArgMax(scratch, bytes, in[set], pair[0], count, on);
          }),
          [&] { verify_largest(in[0], count, fetch(pair[0]).key); });
}

}  // namespace peers
