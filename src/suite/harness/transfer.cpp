#include "suite/harness/transfer.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include <lanewise/runtime/commands.h>

#include "suite/harness/parallel.h"

namespace lanewise::suite {
namespace {

constexpr int64_t piece_bytes = 32 << 20;

Tensor bytes_of(const Tensor& tensor) { return tensor.reshaped({tensor.size()}).viewed_as(u8); }

/// Calls `visit(mapped, host, bytes)` for matching stretches of the tensor and the array.
template <class Map, class Visit>
void for_each_stretch(const Tensor& tensor, const Array& array, Map map, Visit visit) {
  for (int64_t start = 0; start < tensor.size_bytes(); start += piece_bytes) {
    const int64_t stop = std::min(start + piece_bytes, tensor.size_bytes());
    const auto piece = std::invoke(map, bytes_of(tensor).slice(0, start, stop));
    in_parallel(stop - start, [&](int64_t begin, int64_t end) {
      visit(piece.data() + begin, array.data() + start + begin, end - begin);
    });
  }
}

}  // namespace

Array download(const Tensor& tensor) {
  Array array(tensor.dtype(), tensor.shape());
  for_each_stretch(tensor, array, &Tensor::read<std::byte>,
                   [](auto* mapped, auto* host, size_t size) { std::memcpy(host, mapped, size); });
  return array;
}

void upload(const Array& array, const Tensor& tensor) {
  for_each_stretch(tensor, array, &Tensor::write<std::byte>,
                   [](auto* mapped, auto* host, size_t size) { std::memcpy(mapped, host, size); });
}

bool holds(const Tensor& tensor, const Array& array) {
  std::atomic<bool> same = true;
  for_each_stretch(tensor, array, &Tensor::read<std::byte>,
                   [&](auto* mapped, auto* host, size_t size) {
                     if (std::memcmp(mapped, host, size) != 0) same = false;
                   });
  return same;
}

void fill_bytes(const Tensor& tensor, std::byte value) {
  const Tensor bytes = bytes_of(tensor);
  int64_t filled = std::min<int64_t>(bytes.size(), 1 << 20);
  std::ranges::fill(bytes.slice(0, 0, filled).write<std::byte>(), value);

  // The device doubles that, which spares the bus.
  Commands commands(tensor.device());
  while (filled < bytes.size()) {
    const int64_t more = std::min(filled, bytes.size() - filled);
    commands.copy(bytes.slice(0, 0, more), bytes.slice(0, filled, filled + more));
    filled += more;
  }
  commands.submit();
}

}  // namespace lanewise::suite
