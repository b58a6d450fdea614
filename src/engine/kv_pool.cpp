#include "engine/kv_pool.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "engine/kernels.h"

namespace lanewise::engine {
namespace {

/// A tensor whose second axis is the pages, with the contents of `old` in its first ones.
Tensor grown(Commands& commands, const Tensor& old, DType dtype, const Dims& shape) {
  Tensor tensor = Tensor::empty(commands.device(), dtype, shape);
  for (int64_t i = 0; old.defined() && i < shape[0]; ++i)
    commands.copy(old.at(0, i), tensor.at(0, i).slice(0, 0, old.extent(1)));
  return tensor;
}

}  // namespace

KvPool::KvPool(const models::CacheLayout& layout, const models::PoolDemand& demand)
    : layout_(layout), demand_(demand), groups_(layout.groups.size()) {}

bool KvPool::grow_to(Commands& commands, std::span<const int64_t> pages) {
  try {
    return reallocate(commands, pages);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory || caches_.empty()) throw;
    std::vector<int64_t> sizes;
    for (const Tensor& group : groups_) sizes.push_back(group.extent(1));
    throw PoolExhausted(error, std::move(sizes));
  }
}

bool KvPool::reallocate(Commands& commands, std::span<const int64_t> pages) {
  constexpr int64_t least_tokens = 1024;
  std::vector<Tensor> groups = groups_;
  Tensor history = history_;
  bool has_moved = false;
  for (size_t group = 0; group < groups.size(); ++group) {
    // The sizes double, and end exactly at the capacity.
    int64_t size = layout_.pages(group, demand_);
    const int64_t wanted = std::min(std::max(pages[group], least_tokens / demand_.page_size), size);
    if (groups[group].defined() && groups[group].extent(1) >= wanted) continue;
    while (size > 1 && ceil_div(size, 2) >= wanted) size = ceil_div(size, 2);
    const auto& [cache, layers] = layout_.groups[group];
    groups[group] = grown(commands, groups[group], layout_.dtype,
                          {2 * layers, size, cache.kv_heads, demand_.page_size, cache.head_size});
    if (group == 0) {
      const Tensor old =
          history.defined() ? history.reshaped({1, -1, demand_.page_size}) : Tensor();
      history = grown(commands, old, i32, {1, size, demand_.page_size}).at(0, 0);
    }
    has_moved = true;
  }
  if (!has_moved) return false;
  commands.submit();
  groups_ = std::move(groups);
  history_ = std::move(history);
  caches_.clear();
  for (const auto& [group, index] : layout_.layers)
    caches_.push_back({groups_[group].at(0, 2 * index), groups_[group].at(0, 2 * index + 1)});
  return true;
}

KvPool::Jobs KvPool::jobs_for(const Step& step, const Target& target) const {
  Jobs jobs(groups_.size());
  for (const PageCopy& copy : step.copies)
    jobs[copy.group].insert(jobs[copy.group].end(), {copy.from, copy.to, copy.tokens});
  for (const StepRow& row : step.rows) {
    const int64_t filled = row.end % demand_.page_size;
    if (!target.simt || filled == 0 || filled > row.tokens()) continue;
    for (size_t group = 0; group < jobs.size(); ++group) {
      const Page page = row.sequence->table.pages[group][row.end / demand_.page_size];
      jobs[group].insert(jobs[group].end(), {page, page, 0});
    }
  }
  return jobs;
}

void KvPool::prepare_pages(Commands& commands, size_t group, const Tensor& jobs) const {
  const auto launch = [&](const Tensor& pages) {
    if (pages.size() == 0) return;
    const Tensor words = pages.viewed_as(u32);
    commands.launch(
        prepare_pages_kernel(commands.device().target().simt),
        {{jobs.extent(0), words.extent(0) * words.extent(2)}},
        {{"jobs", jobs},
         {"pool", words.reshaped({words.extent(0), words.extent(1), words.extent(2), -1})},
         {"token_words", words.extent(-1)}});
  };
  launch(groups_[group]);
  if (group == 0) launch(history_.reshaped({1, -1, 1, demand_.page_size, 1}));
}

}  // namespace lanewise::engine
