// What only C++ can do with a context. The Python tests compare its numbers with references.

#include <numeric>

#include <gmock/gmock.h>

#include <lanewise/models/context.h>

#include "formats/files.h"
#include "support/small_model.h"
#include "support/threads.h"

namespace lanewise {
namespace {

class Contexts : public FileTest {
 protected:
  Model load(const ModelOptions& options = {.context = 64}) const {
    write_small_model(folder);
    return Model(folder.string(), options);
  }

  static std::vector<Token> counting(int length) {
    std::vector<Token> tokens(length);
    std::iota(tokens.begin(), tokens.end(), 0);
    return tokens;
  }

  static std::vector<Token> reply_of(Context& context, const std::vector<Token>& prompt) {
    context.start(prompt, {.max_tokens = 20});
    std::vector<Token> reply;
    while (const std::optional<Token> token = context.next()) reply.push_back(*token);
    return reply;
  }
};

TEST_F(Contexts, GiveTheSameLogitsInChunksOfAnyLength) {
  const Model model = load();
  const std::vector<float> whole = Context(model).logits(counting(30), 20).to_vector<float>();
  for (const int64_t chunk : {1, 7}) {
    Context context(model, {.tuning = {{"model.chunk", chunk}}});
    EXPECT_THAT(context.logits(counting(30), 20).to_vector<float>(),
                testing::Pointwise(testing::FloatNear(1e-4f), whole));
  }
}

TEST_F(Contexts, KeepTheChunksThatWereReadBeforeProgressThrew) {
  const Model model = load();
  bool stops = true;
  const auto progress = [&](int64_t done, int64_t total) {
    if (stops && done == 20 && total == 30) throw std::runtime_error("stop");
  };
  Context context(model, {.progress = progress, .tuning = {{"model.chunk", 8}}});
  EXPECT_THROW(context.start(counting(30)), std::runtime_error);
  EXPECT_EQ(context.next(), std::nullopt);
  stops = false;
  Context fresh(model);
  EXPECT_EQ(reply_of(context, counting(30)), reply_of(fresh, counting(30)));
  EXPECT_EQ(context.statistics().reused_tokens, 16);
}

TEST_F(Contexts, StopWhenTheSinkSaysSo) {
  Context context(load());
  int pieces = 0;
  const std::string start =
      context.complete("abc", {}, [&](const TextPiece&) { return ++pieces < 5; });
  EXPECT_EQ(context.statistics().generated_tokens, 5);
  EXPECT_EQ(context.stop_reason(), StopReason::none);
  EXPECT_THAT(context.complete("abc"), testing::StartsWith(start));
  EXPECT_EQ(context.stop_reason(), StopReason::context_full);
}

TEST_F(Contexts, ShareAModelAcrossThreadsAndGiveBackAllMemory) {
  const Device device = Device::open_default();
  const int64_t before = device.memory_stats().in_use;
  {
    const Model model = load();
    Context first(model);
    const std::vector<Token> expected = reply_of(first, counting(9));
    on_eight_threads([&](int) {
      Context context(model);
      EXPECT_EQ(reply_of(context, counting(9)), expected);
    });
  }
  device.synchronize();
  EXPECT_EQ(device.memory_stats().in_use, before);
}

TEST_F(Contexts, CompileNothingForAnotherLengthOrSeed) {
  Context context(load());
  const auto kernels_after = [&](int length, uint64_t seed) {
    context.clear();
    context.start(counting(length), {.seed = seed});
    while (context.next()) {
    }
    const CompileStats stats = context.model().device().compile_stats();
    return stats.compiled + stats.from_disk;
  };
  const int64_t first = kernels_after(21, 1);
  EXPECT_EQ(kernels_after(23, 2), first);
}

}  // namespace
}  // namespace lanewise
