// Inputs for the peers, and checks of their results, all on the device.

#include <stdexcept>

#include "peers.cuh"

namespace peers {
namespace {

constexpr int blocks = 2048;
constexpr int threads = 256;

using Sum = unsigned long long;  // The type that atomicAdd takes.

__device__ uint64_t scramble(uint64_t value) {
  for (int round = 0; round < 3; ++round) {
    value = (value + 0x632be59bd9b4e019) * 0xd1342543de82ef95;
    value ^= value >> 32;
  }
  return value;
}

__device__ int64_t first_index() { return blockIdx.x * threads + threadIdx.x; }

__global__ void fill_uniform(float* out, int64_t count, uint64_t offset) {
  for (int64_t i = first_index(); i < count; i += blocks * threads) {
    out[i] = static_cast<float>(scramble(offset + i) >> 40) * 0x1p-23F - 1;
  }
}

/// Adds up to zero if the keys are in order and none is lost or doubled.
__global__ void sum_sort_faults(const float* keys, const float* sorted, int64_t count,
                                int64_t segment, Sum* faults) {
  Sum sum = 0;
  for (int64_t i = first_index(); i < count; i += blocks * threads) {
    const uint64_t salt = scramble(i / segment);
    sum += scramble(salt + __float_as_uint(keys[i])) - scramble(salt + __float_as_uint(sorted[i]));
    if (i % segment != 0 && sorted[i] < sorted[i - 1]) ++sum;
  }
  atomicAdd(faults, sum);
}

__global__ void count_larger(const float* keys, int64_t count, int64_t index, Sum* faults) {
  for (int64_t i = first_index(); i < count; i += blocks * threads) {
    if (keys[i] > keys[index]) atomicAdd(faults, Sum{1});
  }
}

void expect_no_faults(const std::function<void(Sum*)>& launch) {
  const Buffers<Sum> faults(1);
  check(cudaMemset(faults[0], 0, sizeof(Sum)));
  launch(faults[0]);
  check(cudaGetLastError());
  Sum found = 0;
  check(cudaMemcpy(&found, faults[0], sizeof found, cudaMemcpyDeviceToHost));
  if (found != 0) throw std::runtime_error("a peer's result is wrong");
}

}  // namespace

Buffers<float> random_inputs(const Request& request) {
  const Buffers<float> inputs(request.count, request.sets);
  for (int set = 0; set < request.sets; ++set) {
    fill_uniform<<<blocks, threads>>>(inputs[set], request.count, set * request.count);
  }
  check(cudaGetLastError());
  return inputs;
}

void verify_sorted(const float* keys, float* sorted, int64_t count, int64_t segment) {
  expect_no_faults([&](Sum* faults) {
    sum_sort_faults<<<blocks, threads>>>(keys, sorted, count, segment, faults);
  });
  // The next peer writes to the same buffer, and must not pass on this one's result.
  check(cudaMemset(sorted, 0x7b, count * sizeof(float)));
}

void verify_largest(const float* keys, int64_t count, int64_t index) {
  if (index < 0 || index >= count) throw std::runtime_error("a peer's index is out of range");
  expect_no_faults(
      [&](Sum* faults) { count_larger<<<blocks, threads>>>(keys, count, index, faults); });
}

}  // namespace peers
