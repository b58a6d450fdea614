#include "backends/cuda/stream_writer.h"

#include <array>

namespace lanewise::cuda {
namespace {

struct StreamWriter {
  const Driver& driver;
  Handle stream;
  const runtime::Work& work;

  void operator()(const runtime::Launch& launch) const {
    std::array<LaunchAttribute, 2> attributes;
    unsigned count = 0;
    if (launch.cluster_size > 1) {
      attributes.at(count++) = {launch_cluster_dimension,
                                {static_cast<uint32_t>(launch.cluster_size), 1, 1}};
    }
    if (launch.starts_early) attributes.at(count++) = {launch_programmatic_serialization, {1}};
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
};

}  // namespace

void write_to_stream(const Driver& driver, Handle stream, const runtime::Work& work) {
  for (const auto& command : work.commands) std::visit(StreamWriter{driver, stream, work}, command);
}

}  // namespace lanewise::cuda
