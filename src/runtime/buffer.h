#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include <lanewise/runtime/device.h>

#include "runtime/memory_pool.h"

namespace lanewise::runtime {

/// The memory that a tensor and its views share.
class [[gnu::visibility("hidden")]] Buffer {
 public:
  /// Takes a block from one of the device's pools. Throws `out_of_memory`.
  Buffer(Device device, MemoryPool& pool, int64_t bytes);
  /// Outside memory. `release` is called once the device has finished with it.
  Buffer(Device device, void* data, int64_t bytes, std::function<void()> release,
         bool is_read_only);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  const Device& device() const { return device_; }
  std::byte* data() const { return data_; }
  int64_t bytes() const { return bytes_; }
  const MemoryPool* pool() const { return pool_; }
  bool is_read_only() const { return is_read_only_; }

  // Reading a result before submitting its commands is an easy mistake, and would give garbage.

  /// Says whether it is the first write.
  bool note_write_recorded() { return change(Contents::unset, Contents::promised); }
  void note_first_write_withdrawn() { change(Contents::promised, Contents::unset); }
  void note_written() { contents_.store(Contents::set, std::memory_order_relaxed); }
  bool awaits_submit() const { return contents_ == Contents::promised; }

 private:
  enum class Contents : uint8_t { unset, promised, set };

  bool change(Contents from, Contents to) {
    return contents_.compare_exchange_strong(from, to, std::memory_order_relaxed);
  }

  Device device_;
  MemoryPool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  int64_t bytes_;
  bool is_read_only_ = false;
  std::function<void()> release_;
  std::shared_ptr<void> adoption_;
  std::atomic<Contents> contents_ = Contents::unset;
};

}  // namespace lanewise::runtime
