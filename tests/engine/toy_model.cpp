#include "engine/toy_model.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include <gtest/gtest.h>

namespace lanewise::engine {
namespace {

constexpr uint64_t poison = UINT64_MAX;

uint64_t mixed(uint64_t a, uint64_t b) {
  const uint64_t product = (a ^ (a >> 29) ^ (b + 1) * 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  return product ^ (product >> 32);
}

Token token_after(const Windows& windows, int64_t position, uint64_t seed,
                  const std::function<uint64_t(size_t, int64_t)>& kv_at) {
  uint64_t hash = seed;
  for (size_t group = 0; group < windows.size(); ++group) {
    const int64_t first = std::max<int64_t>(position + 1 - windows[group].value_or(INT32_MAX), 0);
    for (int64_t key = first; key <= position; ++key) {
      if (kv_at(group, key) == poison) return no_token;
      hash = mixed(hash, kv_at(group, key));
    }
  }
  return static_cast<Token>(hash % toy_vocabulary);
}

}  // namespace

std::vector<Token> toy_reply(const Windows& windows, std::vector<Token> tokens, uint64_t seed,
                             int64_t count) {
  std::vector<uint64_t> kv;
  for (int64_t i = 0; i < count; ++i) {
    while (kv.size() < tokens.size())
      kv.push_back(mixed(kv.empty() ? 0 : kv.back(), tokens[kv.size()]));
    tokens.push_back(token_after(windows, std::ssize(tokens) - 1, seed,
                                 [&](size_t /*group*/, int64_t key) { return kv[key]; }));
  }
  return {tokens.end() - count, tokens.end()};
}

uint64_t& ToyExecutor::slot(const Sequence& sequence, size_t group, int64_t position) {
  const Page page = sequence.table.pages.at(group).at(position / page_size_);
  EXPECT_NE(page, no_page);
  return slots_[group].at(page * page_size_ + position % page_size_);
}

RowResult ToyExecutor::run(const StepRow& row) {
  const Sequence& sequence = *row.sequence;
  std::vector<Token> tokens = sequence.tokens;
  if (row.start == sequence.length()) tokens.push_back(latest_.at(sequence.sample_row));
  tokens.insert(tokens.end(), row.drafts.begin(), row.drafts.end());
  RowResult result{.is_finite = std::count(&tokens.at(row.start), &tokens.at(row.end - 1) + 1,
                                           toxic_token) == 0};
  for (int64_t position = row.start; position < row.end; ++position) {
    const uint64_t before = position == 0 ? 0 : slot(sequence, 0, position - 1);
    result.is_finite &= before != poison;
    for (size_t group = 0; group < windows_.size(); ++group)
      slot(sequence, group, position) = result.is_finite ? mixed(before, tokens[position]) : poison;
  }
  for (int64_t at = row.end - 1 - std::ssize(row.drafts); row.samples && at < row.end; ++at) {
    result.sampled.push_back(
        {token_after(windows_, at, sequence.seed,
                     [&](size_t group, int64_t key) { return slot(sequence, group, key); })});
  }
  return result;
}

void ToyExecutor::launch(const Step& step) {
  if (std::exchange(fails_next_launch, false)) throw std::runtime_error("the launch failed");
  EXPECT_LT(in_flight_.size(), 2);
  if (step.pool_sizes[0] > most_pages) {
    std::vector<int64_t> pages{most_pages};
    for (size_t group = 1; group < slots_.size(); ++group) pages.push_back(step.pool_sizes[group]);
    throw PoolExhausted({ErrorCode::out_of_memory, "the pool cannot grow"}, pages);
  }
  for (size_t group = 0; group < slots_.size(); ++group)
    slots_[group].resize(step.pool_sizes[group] * page_size_, poison);
  for (const auto& [group, from, to, tokens] : step.copies) {
    for (const PageCopy& other : step.copies)
      EXPECT_FALSE(other.group == group && other.to == from);
    std::copy_n(&slots_[group].at(from * page_size_), tokens, &slots_[group].at(to * page_size_));
  }
  std::vector<RowResult>& results = in_flight_.emplace_back();
  std::vector<int64_t>& counts = row_tokens.emplace_back();
  for (const StepRow& row : step.rows) {
    results.push_back(run(row));
    counts.push_back(row.tokens());
  }
  latest_.clear();
  for (size_t i = 0; i < results.size(); ++i) {
    step.rows[i].sequence->sample_row = static_cast<int32_t>(i);
    latest_.push_back(results[i].sampled.empty() ? 0
                                                 : std::max(results[i].sampled.back().token, 0));
  }
}

std::vector<RowResult> ToyExecutor::finish(const Step& /*step*/) {
  std::vector<RowResult> results = std::move(in_flight_.front());
  in_flight_.pop_front();
  return results;
}

}  // namespace lanewise::engine
