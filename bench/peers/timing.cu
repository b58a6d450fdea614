// The method and its figures are those of src/suite/bench/measure.cpp.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

#include "peers.cuh"

namespace peers {
namespace {

constexpr double batch_seconds = 5e-3;
constexpr int most_calls = 256;
constexpr double warm_up_seconds = 0.02;
constexpr double timed_seconds = 0.05;
constexpr int fewest_batches = 5;
constexpr int most_batches = 31;

using Graph = std::shared_ptr<CUgraphExec_st>;
using Event = std::shared_ptr<CUevent_st>;

// Unlike the legacy default stream, this one can be captured.
const cudaStream_t stream = cudaStreamPerThread;

int times_in(double total, double each, int fewest, int most) {
  return static_cast<int>(std::clamp<double>(std::ceil(total / each), fewest, most));
}

/// It has been replayed once.
Graph capture(const Call& call, int calls, int sets) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  for (int i = 0; i < calls; ++i) call(stream, i % sets);
  cudaGraph_t recorded = nullptr;
  check(cudaStreamEndCapture(stream, &recorded));
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, recorded, 0));
  check(cudaGraphDestroy(recorded));
  check(cudaGraphLaunch(graph, stream));
  return {graph, cudaGraphExecDestroy};
}

Event record_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  check(cudaEventRecord(event, stream));
  return {event, cudaEventDestroy};
}

std::vector<double> time_replays(const Graph& graph, int replays) {
  std::vector<Event> events{record_event()};
  for (int i = 0; i < replays; ++i) {
    check(cudaGraphLaunch(graph.get(), stream));
    events.push_back(record_event());
  }
  check(cudaStreamSynchronize(stream));
  std::vector<double> seconds;
  for (int i = 0; i < replays; ++i) {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, events[i].get(), events[i + 1].get()));
    seconds.push_back(milliseconds * 1e-3);
  }
  return seconds;
}

}  // namespace

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void measure(const Request& request, const std::string& peer, const std::string& configuration,
             const Call& call, const std::function<void()>& verify) {
  check(cudaDeviceSynchronize());
  call(stream, 0);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  verify();

  const int sets = request.sets;
  Graph graph = capture(call, sets, sets);
  const int rounds =
      times_in(batch_seconds, time_replays(graph, 1)[0], 1, std::max(1, most_calls / sets));
  if (rounds > 1) graph = capture(call, rounds * sets, sets);
  const double estimate = time_replays(graph, 1)[0];
  for (int i = 1; i < times_in(warm_up_seconds, estimate, 1, 1000); ++i) {
    check(cudaGraphLaunch(graph.get(), stream));
  }
  const int replays = times_in(timed_seconds, estimate, fewest_batches, most_batches);
  report(request, peer, configuration, time_replays(graph, replays), rounds * sets);
}

void report(const Request& request, const std::string& peer, const std::string& configuration,
            std::vector<double> seconds, int calls) {
  std::sort(seconds.begin(), seconds.end());
  std::printf(R"({"request": "%s", "peer": "%s", "configuration": "%s", "seconds": %.6e})"
              "\n",
              request.text.c_str(), peer.c_str(), configuration.c_str(),
              seconds[seconds.size() / 2] / calls);
  std::fflush(stdout);
}

Call with_scratch(const CubCall& call) {
  size_t bytes = 0;
  check(call(nullptr, bytes, stream, 0));
  const Buffers<char> scratch(std::max<size_t>(bytes, 1));
  return [=](cudaStream_t on, int set) {
    size_t size = bytes;
    check(call(scratch[0], size, on, set));
  };
}

}  // namespace peers
