// Which launches of a list may start before the one ahead of them has finished.

#include <stdexcept>

#include "backends/check/check_backend.h"
#include "runtime/device_state.h"
#include "support/kernels.h"

namespace lanewise {
namespace {

/// The check device, which also notes whether each launch starts early.
class RecordingBackend final : public runtime::Backend {
 public:
  RecordingBackend(const char* target, std::vector<bool>& starts)
      : inner_(check::open_backend(Target::named(target))), starts_(starts) {}

  const std::string& description() const override { return inner_->description(); }
  const Target& target() const override { return inner_->target(); }
  int64_t total_memory() const override { return inner_->total_memory(); }
  void* allocate(size_t bytes) override { return inner_->allocate(bytes); }
  void free(void* memory) noexcept override { inner_->free(memory); }
  bool is_host_visible() const override { return false; }
  std::shared_ptr<void> staging(size_t bytes) override { return inner_->staging(bytes); }
  std::unique_ptr<runtime::KernelBuild> start_build(const ir::Function& lowered) override {
    return inner_->start_build(lowered);
  }
  std::unique_ptr<runtime::Event> record_event(bool timed) override {
    return inner_->record_event(timed);
  }
  std::function<void()> make_replay(const runtime::Work& work) override {
    return [this, &work] { enqueue(work); };
  }

  void enqueue(const runtime::Work& work) override {
    for (const auto& command : work.commands) {
      if (const auto* launch = std::get_if<runtime::Launch>(&command))
        starts_.push_back(launch->starts_early);
    }
    inner_->enqueue(work);
  }

 private:
  std::unique_ptr<runtime::Backend> inner_;
  std::vector<bool>& starts_;
};

struct Manners {
  bool waits = true;
  bool lets_start = true;

  bool operator==(const Manners&) const = default;
};

/// y = weights + x, where the weights are read before the wait.
void add(Kernel& k, const Manners& manners) {
  k.threads(32);
  if (manners.lets_start) let_later_launches_start();
  const Val weight = k.in("weights", i32).load(thread_id());
  if (manners.waits) wait_for_earlier_launches();
  k.out("y", i32).store(thread_id(), weight + k.in("x", i32).load(thread_id()));
}

/// A list of additions between the rows of one tensor.
class Chain {
 public:
  explicit Chain(const char* target = "sm_90a")
      : commands_(Device(std::make_shared<runtime::DeviceState>(
            "recording", std::make_unique<RecordingBackend>(target, starts_)))) {}

  Commands& commands() { return commands_; }
  Tensor row(int index) const { return rows_.slice(0, 32 * index, 32 * index + 32); }

  void launch(int weights, int x, int y, const Manners& manners = {}) {
    commands_.launch(define_kernel("add", add, manners), {1},
                     {{"weights", row(weights)}, {"x", row(x)}, {"y", row(y)}});
  }

  /// Submits the list.
  std::vector<bool> early_starts() {
    starts_.clear();
    commands_.submit();
    return starts_;
  }

 private:
  std::vector<bool> starts_;
  Commands commands_;
  Tensor rows_ = Tensor::zeros(commands_.device(), i32, {8 * 32});
};

TEST(EarlyStart, LetsALaunchReadAfterItsWaitWhatTheOneBeforeWrites) {
  Chain chain;
  for (int i = 1; i < 4; ++i) chain.launch(0, i, i + 1);
  EXPECT_THAT(chain.early_starts(), ElementsAre(false, true, true));
}

TEST(EarlyStart, NeedsOneLaunchToAllowItAndTheNextToWait) {
  Chain chain;
  chain.launch(0, 1, 2, {.lets_start = false});
  chain.launch(0, 1, 3);
  chain.launch(0, 1, 4, {.waits = false});
  chain.launch(0, 1, 5, {.lets_start = false});
  chain.launch(0, 1, 6);
  EXPECT_THAT(chain.early_starts(), ElementsAre(false, false, false, true, false));
}

TEST(EarlyStart, IsRefusedIfAnyLaunchThatMayStillRunWritesWhatIsReadEarly) {
  Chain chain;
  chain.launch(0, 1, 2);
  chain.launch(0, 1, 3);
  chain.launch(2, 1, 4);
  chain.launch(3, 1, 5);  // The launch before this one started after that write.
  chain.launch(5, 1, 6);
  EXPECT_THAT(chain.early_starts(), ElementsAre(false, true, false, true, false));
}

TEST(EarlyStart, ReachesAcrossNoOtherCommandAndNoSubmission) {
  Chain chain;
  chain.launch(0, 1, 2);
  chain.commands().zero(chain.row(7));
  chain.launch(0, 1, 3);
  EXPECT_THAT(chain.early_starts(), ElementsAre(false, false));
  for (int i = 0; i < 3; ++i) chain.commands().zero(chain.row(7));
  chain.launch(0, 1, 4);
  EXPECT_THAT(chain.early_starts(), ElementsAre(false));
}

TEST(EarlyStart, ForgetsALaunchThatWasTakenBack) {
  Chain chain;
  const auto record_and_fail = [&] {
    chain.launch(0, 1, 2);
    throw std::runtime_error("refused");
  };
  EXPECT_THROW(chain.commands().all_or_nothing(record_and_fail), std::runtime_error);
  chain.commands().zero(chain.row(0));
  chain.launch(0, 1, 3);
  EXPECT_THAT(chain.early_starts(), ElementsAre(false));
}

TEST(EarlyStart, DoesNotHappenOnATargetWithoutIt) {
  Chain chain("sm_80");
  chain.launch(0, 1, 2);
  chain.launch(0, 2, 3);
  EXPECT_THAT(chain.early_starts(), ElementsAre(false, false));
}

TEST(ExtensionsEarlyStart, KeepsTheResultsOfALongChain) {
  Commands commands(Device::open_default());
  const Tensor weights = upload(counting(32));
  const std::array rows{upload(counting(32)), poisoned(i32, {32})};
  constexpr int launches = 600;
  for (int i = 0; i < launches; ++i) {
    commands.launch(define_kernel("add", add, {}), {1},
                    {{"weights", weights}, {"x", rows[i % 2]}, {"y", rows[1 - i % 2]}});
  }
  commands.submit();
  EXPECT_EQ(rows[0].to_vector<int32_t>()[31], 31 * (launches + 1));
}

}  // namespace
}  // namespace lanewise
