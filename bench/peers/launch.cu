// The host's time for one launch through the driver API, in batches as `lanewise bench` takes them.

#include <chrono>
#include <stdexcept>

#include <cuda.h>

#include "peers.cuh"

namespace peers {
namespace {

constexpr int batches = 124;
constexpr int calls = 256;
constexpr int threads = 256;

__global__ void count_up(float* out, int count) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i < count) out[i] = static_cast<float>(i);
}

}  // namespace

void measure_launch(const Request& request) {
  const Buffers<float> buffer(request.count);
  float* out = buffer[0];
  int count = static_cast<int>(request.count);
  void* arguments[] = {&out, &count};
  const int blocks = (count - 1) / threads + 1;

  cudaFunction_t function = nullptr;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(count_up)));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const std::shared_ptr<CUstream_st> owner(stream, cudaStreamDestroy);

  std::vector<double> seconds;
  for (int batch = 0; batch < batches; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) {
      const CUresult status =
          cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr);
      if (status != CUDA_SUCCESS) throw std::runtime_error("cuLaunchKernel failed");
    }
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    check(cudaStreamSynchronize(stream));
  }
  report(request, "driver launch", "cuLaunchKernel", seconds, calls);
}

}  // namespace peers
