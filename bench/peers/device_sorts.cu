// CUB's device-wide sorts, out of place as ours are.

#include <numeric>

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <thrust/iterator/counting_iterator.h>

#include "peers.cuh"

namespace peers {
namespace {

struct Less {
  __device__ bool operator()(float a, float b) const { return a < b; }
};

}  // namespace

void measure_sort(const Request& request) {
  const Buffers<float> in = random_inputs(request);
  const Buffers<float> out(request.count, request.sets);
  const int count = static_cast<int>(request.count);
  const auto verify = [&] { verify_sorted(in[0], out[0], count, count); };

  const auto radix = [&](void* scratch, size_t& bytes, cudaStream_t on, int set) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, in[set], out[set], count, 0, 32, on);
  };
  const auto merge = [&](void* scratch, size_t& bytes, cudaStream_t on, int set) {
    return cub::DeviceMergeSort::SortKeysCopy(scratch, bytes, in[set], out[set], count, Less(), on);
  };
  measure(request, "CUB radix", "DeviceRadixSort", with_scratch(radix), verify);
  measure(request, "CUB merge", "DeviceMergeSort", with_scratch(merge), verify);
  measure_single_block_sorts(request);
}

void measure_argsort(const Request& request) {
  const Buffers<float> in = random_inputs(request);
  const Buffers<float> keys(request.count);
  const Buffers<int64_t> indices(request.count, request.sets);
  const int count = static_cast<int>(request.count);
  const auto verify = [&] { verify_sorted(in[0], keys[0], count, count); };

  // The radix sort reads its values from memory. Writing them there is not counted against it.
  std::vector<int64_t> host_positions(count);
  std::iota(host_positions.begin(), host_positions.end(), 0);
  const Buffers<int64_t> positions(count);
  check(cudaMemcpy(positions[0], host_positions.data(), count * sizeof(int64_t),
                   cudaMemcpyHostToDevice));

  const auto radix = [&](void* scratch, size_t& bytes, cudaStream_t on, int set) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, in[set], keys[0], positions[0],
                                           indices[set], count, 0, 32, on);
  };
  const auto merge = [&](void* scratch, size_t& bytes, cudaStream_t on, int set) {
    return cub::DeviceMergeSort::SortPairsCopy(scratch, bytes, in[set],
                                               thrust::counting_iterator<int64_t>(0), keys[0],
                                               indices[set], count, Less(), on);
  };
  measure(request, "CUB radix", "DeviceRadixSort pairs", with_scratch(radix), verify);
  measure(request, "CUB merge", "DeviceMergeSort pairs", with_scratch(merge), verify);
}

}  // namespace peers
