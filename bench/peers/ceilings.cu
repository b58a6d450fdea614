// How fast the card reads, writes and copies: the simplest kernels, with 16-byte accesses, in
// several launch shapes, and the driver's own calls.

#include <stdexcept>

#include "peers.cuh"

namespace peers {
namespace {

struct Read {
  const uint4* in;
  unsigned* sink;

  __device__ uint4 load(int64_t i) const { return __ldg(in + i); }
  // It next to never stores, but the compiler cannot drop the load.
  __device__ void store(int64_t, uint4 value) const {
    if ((value.x ^ value.y ^ value.z ^ value.w) == 0x7fedcba9) *sink = 1;
  }
};

struct Write {
  uint4* out;

  __device__ uint4 load(int64_t i) const {
    const unsigned word = static_cast<unsigned>(i) * 0x9e3779b1;
    return {word, word + 1, word + 2, word + 3};
  }
  __device__ void store(int64_t i, uint4 value) const { out[i] = value; }
};

template <bool streaming>
struct Copy {
  const uint4* in;
  uint4* out;

  __device__ uint4 load(int64_t i) const { return streaming ? __ldcs(in + i) : __ldg(in + i); }
  __device__ void store(int64_t i, uint4 value) const {
    if (streaming) return __stcs(out + i, value);
    out[i] = value;
  }
};

/// Each thread has `depth` loads in flight. `count` is a whole number of tiles.
template <int depth, class Work>
__global__ void stream_tiles(Work work, int64_t count) {
  const int64_t tile = depth * blockDim.x;
  for (int64_t first = blockIdx.x * tile + threadIdx.x; first < count; first += gridDim.x * tile) {
    uint4 held[depth];
#pragma unroll
    for (int i = 0; i < depth; ++i) held[i] = work.load(first + i * blockDim.x);
#pragma unroll
    for (int i = 0; i < depth; ++i) work.store(first + i * blockDim.x, held[i]);
  }
}

int processor_count() {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

/// A grid has one block for each tile, or else `per_processor` blocks for each multiprocessor.
template <int depth, class WorkOf>
void measure_shape(const Request& request, WorkOf work_of, const std::string& name, int threads,
                   int per_processor = 0) {
  const int64_t vectors = request.count / 4;
  if (request.count % (4 * depth * threads) != 0) {
    throw std::invalid_argument("the count of a ceiling must be a multiple of 65536");
  }
  const int64_t tiles = vectors / (depth * threads);
  const int blocks = per_processor == 0 ? tiles : per_processor * processor_count();
  const std::string shape =
      std::to_string(blocks) + " x " + std::to_string(threads) + " x " + std::to_string(depth);
  measure(request, request.work + " ceiling", name + " " + shape, [=](cudaStream_t on, int set) {
    stream_tiles<depth><<<blocks, threads, 0, on>>>(work_of(set), vectors);
  });
}

template <class WorkOf>
void measure_shapes(const Request& request, WorkOf work_of, const std::string& name = "kernel") {
  measure_shape<1>(request, work_of, name, 256);
  measure_shape<1>(request, work_of, name, 512);
  measure_shape<2>(request, work_of, name, 128);
  measure_shape<2>(request, work_of, name, 512);
  measure_shape<4>(request, work_of, name, 256);
  measure_shape<8>(request, work_of, name, 256);
  measure_shape<4>(request, work_of, name, 512, 4);
  measure_shape<4>(request, work_of, name, 256, 32);
}

uint4* vectors_of(float* array) { return reinterpret_cast<uint4*>(array); }

}  // namespace

void measure_read(const Request& request) {
  const Buffers<float> in = random_inputs(request);
  const Buffers<unsigned> sink(1);
  measure_shapes(request, [&](int set) { return Read{vectors_of(in[set]), sink[0]}; });
}

void measure_write(const Request& request) {
  const Buffers<float> out(request.count, request.sets);
  measure_shapes(request, [&](int set) { return Write{vectors_of(out[set])}; });
  measure(request, "write ceiling", "cudaMemset", [&](cudaStream_t on, int set) {
    check(cudaMemsetAsync(out[set], 0x5a, request.count * sizeof(float), on));
  });
}

void measure_copy(const Request& request) {
  const Buffers<float> in = random_inputs(request);
  const Buffers<float> out(request.count, request.sets);
  measure_shapes(request,
                 [&](int set) { return Copy<false>{vectors_of(in[set]), vectors_of(out[set])}; });
  const auto streaming = [&](int set) {
    return Copy<true>{vectors_of(in[set]), vectors_of(out[set])};
  };
  measure_shape<1>(request, streaming, "streaming kernel", 256);
  measure_shape<4>(request, streaming, "streaming kernel", 256);
  measure(request, "copy ceiling", "cudaMemcpy", [&](cudaStream_t on, int set) {
    const size_t bytes = request.count * sizeof(float);
    check(cudaMemcpyAsync(out[set], in[set], bytes, cudaMemcpyDeviceToDevice, on));
  });
}

}  // namespace peers
