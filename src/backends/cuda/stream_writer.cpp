#include "backends/cuda/stream_writer.h"

#include <array>

namespace lanewise::cuda {
namespace {

struct StreamWriter {
  const Driver& driver;
  Handle stream;
  const runtime::Work& work;
  /// Whether to use programmatic dependent launch (PDL). Without it, a kernel starts after the
  /// previous one has ended, and its `wait_for_earlier_launches` returns at once.
  bool allows_early_starts;

  void operator()(const runtime::Launch& launch) const {
    std::array<LaunchAttribute, 2> attributes;
    unsigned count = 0;
    if (launch.cluster_size > 1) {
      attributes.at(count++) = {launch_cluster_dimension,
                                {static_cast<uint32_t>(launch.cluster_size), 1, 1}};
    }
    if (launch.starts_early && allows_early_starts)
      attributes.at(count++) = {launch_programmatic_serialization, {1}};
    const LaunchConfig config{launch.groups, {launch.threads, 1, 1}, launch.shared_bytes,
                              stream,        attributes.data(),      count};
    const auto& kernel = static_cast<const CudaKernel&>(*launch.kernel);
    std::byte* block = const_cast<std::byte*>(work.arguments.data()) + launch.arguments_at;
    std::vector<void*> each;
    for (const int offset : kernel.offsets) each.push_back(block + offset);
    // The driver takes a packed block as a list of tagged values: 1 its address, 2 its size.
    size_t bytes = launch.argument_bytes;
    std::array<void*, 5> packed{reinterpret_cast<void*>(1), block, reinterpret_cast<void*>(2),
                                &bytes, nullptr};
    driver.check(driver.launch(&config, kernel.function, each.empty() ? nullptr : each.data(),
                               each.empty() && bytes > 0 ? packed.data() : nullptr),
                 "launching a kernel");
  }

  void operator()(const runtime::Copy& copy) const {
    driver.check(driver.copy(copy.to, copy.from, copy.bytes, stream), "copying memory");
  }

  void operator()(const runtime::Zero& zero) const {
    driver.check(driver.set_bytes(zero.to, 0, zero.bytes, stream), "zeroing memory");
  }

  void operator()(const runtime::Discard& /*discard*/) const {}

  void write() const {
    for (const auto& command : work.commands) std::visit(*this, command);
  }
};

}  // namespace

void write_to_stream(const Driver& driver, Handle stream, const runtime::Work& work) {
  StreamWriter{driver, stream, work, true}.write();
}

void write_one(const Driver& driver, Handle stream, const runtime::Work& work, size_t position) {
  std::visit(StreamWriter{driver, stream, work, false}, work.commands[position]);
}

void write_to_capture(const Driver& driver, Handle stream, const runtime::Work& work) {
  // A graph holds a PDL launch as an edge with `CUgraphEdgeData`, which came with CUDA 12.3.
  constexpr int first_with_edge_data = 12030;
  StreamWriter{driver, stream, work, driver.version >= first_with_edge_data}.write();
}

}  // namespace lanewise::cuda
