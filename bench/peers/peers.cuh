// What the CUDA peers share: device buffers, the timing method, and the list of peers.

#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <cuda_runtime.h>

namespace peers {

/// One argument of the program, such as "argmax:262144:1".
struct Request {
  std::string text;
  std::string work;
  int64_t count = 0;  ///< Of f32 elements.
  int sets = 1;       ///< Copies of the buffers, which the calls take in turn.
};

void check(cudaError_t status);

/// `sets` arrays of `count` elements on the device.
template <class T>
class Buffers {
 public:
  explicit Buffers(int64_t count, int sets = 1) {
    for (int set = 0; set < sets; ++set) {
      void* memory = nullptr;
      check(cudaMalloc(&memory, count * sizeof(T)));
      arrays_.emplace_back(static_cast<T*>(memory), cudaFree);
    }
  }

  T* operator[](int set) const { return arrays_[set].get(); }

 private:
  std::vector<std::shared_ptr<T>> arrays_;
};

/// Uniform in [-1, 1), as the inputs of `lanewise bench` are.
Buffers<float> random_inputs(const Request& request);

/// Each throws if the result is wrong. `sorted`, in stretches of `segment` keys, is then poisoned.
void verify_sorted(const float* keys, float* sorted, int64_t count, int64_t segment);
void verify_largest(const float* keys, int64_t count, int64_t index);

/// Enqueues one call on the buffers of one set.
using Call = std::function<void(cudaStream_t stream, int set)>;

/// Runs `call`, runs `verify` on set 0, times replays of a graph of many calls, and reports that.
void measure(
    const Request& request, const std::string& peer, const std::string& configuration,
    const Call& call, const std::function<void()>& verify = [] {});

/// Prints a line of JSON with the median time of one call, given the times of batches of `calls`.
void report(const Request& request, const std::string& peer, const std::string& configuration,
            std::vector<double> seconds, int calls);

/// One of CUB's device-wide calls, which gives the size of its scratch when that is null.
using CubCall = std::function<cudaError_t(void* scratch, size_t& bytes, cudaStream_t, int set)>;
Call with_scratch(const CubCall& call);

void measure_read(const Request& request);
void measure_write(const Request& request);
void measure_copy(const Request& request);
void measure_argmax(const Request& request);
void measure_sort_blocks(const Request& request);
void measure_single_block_sorts(const Request& request);
void measure_sort(const Request& request);
void measure_argsort(const Request& request);
void measure_launch(const Request& request);

}  // namespace peers
