// CUB's block-wide sorts in many configurations, of which the comparison takes the fastest. Each
// block sorts one tile. Keys alone need no order on the way in, so loads are striped.

#include <cmath>

#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>

#include "peers.cuh"

namespace peers {
namespace {

template <int block_threads, int thread_keys, int radix_bits>
struct Radix {
  static constexpr int threads = block_threads;
  static constexpr int items = thread_keys;
  static constexpr const char* peer = "CUB block radix";
  using Sort = cub::BlockRadixSort<float, threads, items, cub::NullType, radix_bits>;
  using Storage = typename Sort::TempStorage;

  static std::string detail() { return ", " + std::to_string(radix_bits) + " bits"; }

  __device__ static void sort_and_store(Storage& storage, float (&keys)[items], float* out,
                                        int valid) {
    Sort(storage).SortBlockedToStriped(keys);
    if (valid == threads * items) return cub::StoreDirectStriped<threads>(threadIdx.x, out, keys);
    cub::StoreDirectStriped<threads>(threadIdx.x, out, keys, valid);
  }
};

template <int block_threads, int thread_keys>
struct Merge {
  static constexpr int threads = block_threads;
  static constexpr int items = thread_keys;
  static constexpr const char* peer = "CUB block merge";
  using Sort = cub::BlockMergeSort<float, threads, items>;
  using Store = cub::BlockStore<float, threads, items, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  union Storage {
    typename Sort::TempStorage sort;
    typename Store::TempStorage store;
  };

  static std::string detail() { return ""; }

  __device__ static void sort_and_store(Storage& storage, float (&keys)[items], float* out,
                                        int valid) {
    Sort(storage.sort).Sort(keys, [](float a, float b) { return a < b; });
    __syncthreads();
    if (valid == threads * items) return Store(storage.store).Store(out, keys);
    Store(storage.store).Store(out, keys, valid);
  }
};

template <class Method>
__global__ void __launch_bounds__(Method::threads)
    sort_tiles(const float* in, float* out, int count, int tile) {
  extern __shared__ uint4 shared[];
  const int first = blockIdx.x * tile;
  const int valid = min(tile, count - first);
  float keys[Method::items];
  if (valid == Method::threads * Method::items) {
    cub::LoadDirectStriped<Method::threads>(threadIdx.x, in + first, keys);
  } else {
    cub::LoadDirectStriped<Method::threads>(threadIdx.x, in + first, keys, valid, INFINITY);
  }
  auto& storage = *reinterpret_cast<typename Method::Storage*>(shared);
  Method::sort_and_store(storage, keys, out + first, valid);
}

/// Passes over a configuration that cannot hold the tile, or that the tile would barely fill.
template <class Method>
void measure_method(const Request& request, int tile, const Buffers<float>& in,
                    const Buffers<float>& out) {
  constexpr int capacity = Method::threads * Method::items;
  constexpr int shared_bytes = sizeof(typename Method::Storage);
  if (capacity < tile || capacity >= 2 * tile) return;
  check(cudaFuncSetAttribute(sort_tiles<Method>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             shared_bytes));
  const int count = static_cast<int>(request.count);
  const int blocks = (count - 1) / tile + 1;
  const auto call = [&](cudaStream_t on, int set) {
    sort_tiles<Method>
        <<<blocks, Method::threads, shared_bytes, on>>>(in[set], out[set], count, tile);
  };
  measure(
      request, Method::peer,
      std::to_string(Method::threads) + " x " + std::to_string(Method::items) + Method::detail(),
      call, [&] { verify_sorted(in[0], out[0], count, tile); });
}

template <class... Methods>
void measure_methods(const Request& request, int tile) {
  const Buffers<float> in = random_inputs(request);
  const Buffers<float> out(request.count, request.sets);
  (measure_method<Methods>(request, tile, in, out), ...);
}

void measure_tiles(const Request& request, int tile) {
  measure_methods<
      Radix<32, 32, 4>, Radix<32, 32, 5>, Radix<32, 32, 6>, Radix<64, 16, 4>, Radix<64, 16, 5>,
      Radix<64, 16, 6>, Radix<128, 8, 4>, Radix<128, 8, 5>, Radix<128, 8, 6>, Radix<256, 4, 4>,
      Radix<256, 4, 5>, Radix<128, 9, 5>, Radix<256, 5, 4>, Merge<64, 16>, Merge<64, 17>,
      Merge<128, 8>, Merge<128, 9>, Merge<256, 4>, Merge<256, 5>, Merge<512, 2>, Merge<512, 3>,
      // From 8192 keys on:
      Radix<256, 32, 5>, Radix<256, 32, 6>, Radix<256, 33, 6>, Radix<512, 16, 4>, Radix<512, 16, 5>,
      Radix<512, 17, 5>, Radix<1024, 8, 4>, Radix<256, 41, 6>, Radix<512, 21, 5>, Merge<256, 33>,
      Merge<512, 17>, Merge<1024, 8>, Merge<1024, 9>, Merge<512, 21>, Merge<1024, 11>>(request,
                                                                                       tile);
}

}  // namespace

void measure_sort_blocks(const Request& request) { measure_tiles(request, 1024); }

void measure_single_block_sorts(const Request& request) {
  constexpr int largest_capacity = 1024 * 11;
  if (request.count <= largest_capacity) measure_tiles(request, static_cast<int>(request.count));
}

}  // namespace peers
