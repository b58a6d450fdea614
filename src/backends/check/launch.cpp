#include "backends/check/launch.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "backends/check/report.h"
#include "backends/check/scheduler.h"
#include "base/fail.h"
#include "runtime/layout.h"
#include "runtime/message_log.h"

namespace lanewise::check {
namespace {

using ir::Op;

/// Without atomics, threads either race or cannot tell the order that they ran in. With them, one
/// of the first two schedules runs a waiting thread before the one that it waits for, and the third
/// makes threads contend for a lock. Phase barriers need no more: each use of one must be ordered
/// so that it falls in the same phase under every schedule.
std::vector<Schedule> schedules_for(const Program& program, const Settings& settings) {
  if (settings.schedule) return {*settings.schedule};
  if (!program.has_atomics) return {Schedule{}};
  return {Schedule{}, {.is_reversed = true}, {.interleaves = true}};
}

/// What some memory held, to start each schedule from.
class Snapshot {
 public:
  void keep(void* first, size_t bytes) {
    auto* start = static_cast<std::byte*>(first);
    parts_.emplace_back(start, std::vector(start, start + bytes));
  }

  void restore() const {
    for (const auto& [start, bytes] : parts_) std::ranges::copy(bytes, start);
  }

 private:
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> parts_;
};

class CheckedLaunch {
 public:
  CheckedLaunch(const Program& program, const runtime::Launch& launch, const std::byte* arguments,
                const Heap& heap)
      : program_(program), launch_(launch), arguments_(arguments), views_(symbols().size()) {
    for (const runtime::BoundView& bound : launch.views) bind(bound, heap);
    const int stride = std::min(launch.threads, subgroup_size);
    launch_values_.resize(static_cast<size_t>(program.launch_rows) * stride);
    for (const auto& [leaf, place] : program.launch_values) {
      std::fill_n(launch_values_.begin() + ptrdiff_t{place.row} * stride, place.type.width * stride,
                  value_of(*leaf));
    }
  }

  void run(const Target& target, const Settings& settings) {
    const std::vector<Schedule> schedules = schedules_for(program_, settings);
    const Snapshot start = schedules.size() > 1 ? snapshot() : Snapshot();
    for (const Schedule& schedule : schedules) {
      start.restore();
      Run run{program_,
              target,
              launch_.groups,
              launch_.threads,
              schedule,
              settings.step_limit,
              views_with_history()};
      try {
        run_grid(run, launch_.shared_bytes, launch_values_.data());
        if (run.suspicion) throw Error(run.suspicion->error);
        check_scratch(run);
      } catch (...) {
        runtime::show_printed(run.printed);
        clean_scratch();
        if (run.suspicion) throw Error(run.suspicion->error);  // What followed may be its effect.
        throw;
      }
      if (&schedule == &schedules.back()) runtime::show_printed(run.printed);
    }
  }

 private:
  const std::vector<ir::Symbol>& symbols() const { return program_.function.signature.symbols; }

  uint64_t argument(const ir::Slot& slot) const {
    uint64_t bits = 0;
    std::memcpy(&bits, arguments_ + slot.offset, slot.size);
    return bits;
  }

  uint64_t value_of(const ir::Node& leaf) const {
    switch (leaf.op) {
      case Op::constant: return leaf.attributes.bits;
      case Op::group_size: return launch_.threads;
      case Op::group_count: return launch_.groups[leaf.attributes.axis];
      default: return argument(program_.interface.slot_of(leaf));
    }
  }

  void bind(const runtime::BoundView& bound, const Heap& heap) {
    if (bound.shape.product() == 0) return;
    // Pointers come first among the slots.
    const auto slot = std::ranges::find(program_.interface.slots, bound.symbol, &ir::Slot::symbol);
    const runtime::Reach reach = runtime::reach_of(bound.shape, bound.strides);
    Array& view = views_[bound.symbol];
    view = {reinterpret_cast<std::byte*>(argument(*slot)), reach.lowest, reach.highest};
    view.written = heap.written(view.data);
    view.shape = bound.shape;
    view.strides = bound.strides;
  }

  /// The bytes that a view spans, in its data or in its flags.
  template <class Byte>
  std::span<Byte> span_of(size_t symbol, Byte* at_index_0) const {
    const Array& view = views_[symbol];
    const int size = size_of(symbols()[symbol].dtype);
    return {at_index_0 + view.lowest * size, at_index_0 + (view.highest + 1) * size};
  }

  std::vector<Array> views_with_history() const {
    std::vector<Array> views = views_;
    for (size_t i = 0; i < views.size(); ++i) {
      if (!program_.interface.usage[i].is_written || views[i].history) continue;
      const auto history = std::make_shared<History>(
          program_, views[i].highest - views[i].lowest + 1, symbols()[i].dtype);
      // A view that is written either is another one, or has nothing in common with it.
      for (Array& other : views) {
        if (other.data == views[i].data) other.history = history;
      }
    }
    return views;
  }

  Snapshot snapshot() const {
    Snapshot taken;
    for (size_t i = 0; i < views_.size(); ++i) {
      if (!program_.interface.usage[i].is_written || views_[i].data == nullptr) continue;
      const std::span<std::byte> data = span_of(i, views_[i].data);
      taken.keep(data.data(), data.size());
      if (views_[i].written != nullptr)
        taken.keep(span_of(i, views_[i].written).data(), data.size());
    }
    return taken;
  }

  void check_scratch(const Run& run) const {
    for (const runtime::BoundView& bound : launch_.views) {
      if (!bound.is_zeroed_scratch) continue;
      const Array& view = run.views[bound.symbol];
      const std::span<std::byte> bytes = span_of(bound.symbol, view.data);
      const auto dirty = std::ranges::find_if(bytes, [](std::byte b) { return b != std::byte{0}; });
      if (dirty == bytes.end()) continue;
      const ir::Symbol& symbol = symbols()[bound.symbol];
      const int64_t element = (dirty - bytes.begin()) / size_of(symbol.dtype);
      const std::string fault = name_of(symbol) + " is zeroed scratch, but is not left zero";
      const std::optional<Stamp> write =
          view.history ? view.history->last_write(element) : std::nullopt;
      if (!write) fail(ErrorCode::kernel_fault, "{}{}", program_.function.heading(-1), fault);
      const Actor writer = actor_of(*write);
      Report(run, writer.instruction, fault)
          .add(writer, fmt::format("is the last to write element {}", element + view.lowest))
          .raise();
    }
  }

  /// The next launch must find it zero, whatever became of this one.
  void clean_scratch() const {
    for (const runtime::BoundView& bound : launch_.views) {
      if (bound.is_zeroed_scratch) {
        std::ranges::fill(span_of(bound.symbol, views_[bound.symbol].data), std::byte{0});
      }
    }
  }

  const Program& program_;
  const runtime::Launch& launch_;
  const std::byte* arguments_;
  std::vector<Array> views_;
  std::vector<uint64_t> launch_values_;
};

}  // namespace

void check_launch(const Program& program, const runtime::Launch& launch, const std::byte* arguments,
                  const Target& target, const Settings& settings, const Heap& heap) {
  CheckedLaunch(program, launch, arguments, heap).run(target, settings);
}

}  // namespace lanewise::check
