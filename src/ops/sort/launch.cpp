#include "ops/sort/launch.h"

#include <array>

#include "base/arithmetic.h"
#include "ops/axes.h"
#include "runtime/cost.h"

namespace lanewise::ops {

SortLaunch::SortLaunch(Commands& commands, const KeysAndValues& in, const KeysAndValues& out,
                       int axis, bool descending)
    : commands_(commands),
      tuning_(commands),
      in_{move_axis(read_as_numbers(commands, in.keys), axis, -1),
          move_axis(as_bits(in.values), axis, -1)},
      out_{move_axis(as_numbers(out.keys), axis, -1), move_axis(as_bits(out.values), axis, -1)},
      descending_(descending),
      size_{in.keys.size() / in.keys.extent(axis), in.keys.extent(axis)} {
  collapse({&in_.keys, &in_.values, &out_.keys, &out_.values}, 1);
}

void SortLaunch::sort() {
  if (prefers_radix()) return sort_by_radix();
  if (const auto spec = plan_counting(tuning_, spec_for(in_, out_), size_);
      spec && !is_in_place()) {
    const Grid grid(ceil_div(size_.length, spec->threads / subgroup_size), size_.rows);
    return launch(sort_by_counting_kernel(*spec), grid, in_, out_);
  }
  prefers_vectors() ? sort_by_vectors() : sort_by_merging();
}

void SortLaunch::sort_by_merging() {
  const int block = first_run(tuning_, spec_for(in_, out_), size_);
  const int merges = ceil_log2(ceil_div(size_.length, block));
  const std::vector<KeysAndValues> buffers = destinations(merges + 1);
  launch_blocks(in_, buffers[0], block);
  for (int i = 0; i < merges; ++i)
    launch_merge(buffers[i], buffers[i + 1], int64_t{block} << i, out_.values.defined());
}

bool SortLaunch::is_in_place() const {
  return runtime::is_same_view(in_.keys, out_.keys) ||
         (in_.values.defined() && runtime::is_same_view(in_.values, out_.values));
}

std::vector<KeysAndValues> SortLaunch::destinations(int stages) {
  if (stages == 1) return {out_};
  // The stages ping-pong between two buffers. One is the output itself, unless it has no keys, or
  // has u64 indices where the intermediate stages can move u32.
  const Dims& shape = in_.keys.shape();
  const bool has_values = out_.values.defined();
  const bool narrows = has_values && !in_.values.defined() && out_.values.dtype() == u64 &&
                       size_.length <= UINT32_MAX;
  const auto spare_keys = [&] { return commands_.scratch(in_.keys.dtype(), shape); };
  const auto spare_values = [&] {
    return commands_.scratch(narrows ? u32 : out_.values.dtype(), shape);
  };
  std::array<KeysAndValues, 2> buffers{out_,
                                       {spare_keys(), has_values ? spare_values() : Tensor()}};
  if (stages > 2 && !out_.keys.defined()) buffers[0].keys = spare_keys();
  if (stages > 2 && narrows) buffers[0].values = spare_values();

  std::vector<KeysAndValues> all;
  for (int left = stages - 1; left > 0; --left) all.push_back(buffers.at(left % 2));
  all.push_back(out_);
  return all;
}

SortSpec SortLaunch::spec_for(const KeysAndValues& from, const KeysAndValues& to) const {
  const auto tensors = {&from.keys, &from.values, &to.keys, &to.values};
  const auto is_rows = [](const Tensor* tensor) { return has_unit_stride(*tensor); };
  SortSpec spec{.dtype = from.keys.dtype(),
                .stable = to.values.defined(),
                .writes_keys = to.keys.defined(),
                .index_type = tuning_.index_type(tensors),
                .rank = from.keys.rank(),
                .layout = std::ranges::all_of(tensors, is_rows) ? Layout::rows : Layout::strided};
  if (to.values.defined()) {
    spec.payload = from.values.defined() ? Payload::values : Payload::indices;
    spec.out_values_dtype = to.values.dtype();
  }
  if (from.values.defined()) spec.values_dtype = from.values.dtype();
  return spec;
}

void SortLaunch::launch_blocks(const KeysAndValues& from, const KeysAndValues& to, int block) {
  const SortSpec spec = plan_blocks(tuning_, spec_for(from, to), size_, block);
  const int64_t tiles = size_.rows * ceil_div(size_.length, block);
  launch(sort_blocks_kernel(spec), ceil_div(tiles, spec.threads / spec.team()), from, to);
}

void SortLaunch::launch(const KernelDef& kernel, const Grid& grid, const KeysAndValues& from,
                        const KeysAndValues& to, std::vector<Argument> arguments) {
  arguments.insert(arguments.end(), {{"keys", from.keys},
                                     {"descending", descending_},
                                     {"out_keys", to.keys},
                                     {"values", from.values},
                                     {"out_values", to.values}});
  // A stage that writes moves each key and value once, though the keys decide where to.
  double bytes = 0;
  for (const Tensor* each : {&from.keys, &from.values, &to.keys, &to.values})
    bytes += runtime::distinct_bytes(*each);
  const bool writes = to.keys.defined() || to.values.defined();
  const runtime::OpCost cost(commands_, from.keys,
                             writes ? runtime::Cost{.bytes = bytes} : runtime::Cost{});
  commands_.launch(kernel, {grid}, arguments);
}

void SortLaunch::launch_merge(const KeysAndValues& from, const KeysAndValues& to, int64_t run,
                              bool stable) {
  SortSpec sort = spec_for(from, to);
  // Equal integer keys have the same bits, so without a payload only floats need stability.
  sort.stable = sort.stable || (stable && is_float(sort.dtype));
  const MergeSpec spec = plan_merge(tuning_, sort, size_, run);
  const int64_t pair = std::min(2 * run, size_.length);
  const int64_t tiles_in_pair = ceil_div(pair, spec.sort.tile);
  const int64_t tiles_in_row =
      size_.length / pair * tiles_in_pair + ceil_div(size_.length % pair, spec.sort.tile);
  const int64_t tiles = size_.rows * tiles_in_row;

  const Tensor starts =
      spec.partition_team > 0 ? commands_.scratch(sort.index_type, {tiles}) : Tensor();
  const std::vector<Argument> arguments{{"run", run},
                                        {"tiles_in_pair", tiles_in_pair},
                                        {"tiles_in_row", tiles_in_row},
                                        {"starts", starts}};
  if (starts.defined()) {
    const int64_t groups = ceil_div(tiles, merge_partition_threads / spec.partition_team);
    launch(merge_partition_kernel(spec), groups, {from.keys}, {}, arguments);
  }
  launch(merge_runs_kernel(spec), tiles, from, to, arguments);
}

void launch_sort(Commands& commands, const SortProblem& problem) {
  SortLaunch launch(commands, problem.in, problem.out, problem.axis, problem.descending);
  switch (problem.stage) {
    case SortStage::whole: return launch.sort();
    case SortStage::blocks: return launch.sort_blocks();
    case SortStage::merge: return launch.merge_runs(problem.run);
  }
}

}  // namespace lanewise::ops
