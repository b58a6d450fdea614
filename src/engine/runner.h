#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include <lanewise/runtime/graph.h>

#include "engine/kernels.h"
#include "engine/kv_pool.h"
#include "engine/mailbox.h"
#include "engine/plan.h"
#include "engine/sampler.h"
#include "engine/shared_scratch.h"
#include "engine/token_masks.h"
#include "engine/warm_up.h"

namespace lanewise::engine {

/// Runs a model's steps on its device. A step reads its inputs from one mailbox and writes its
/// results to another, so the host never waits for the step that it has just launched. A step
/// without prompts is one replay of a graph.
///
/// If a row has a grammar, `launch` submits only the forward pass. `resume` computes the masks
/// while that runs, and then submits the sampler.
class Runner final : public Executor {
 public:
  explicit Runner(Plan plan);

  void launch(const Step& step) override;
  void resume(const Step& step) override;
  std::vector<RowResult> finish(const Step& step) override;

 private:
  struct Launched {
    Submission submission;
    std::function<Submission()> submit_sampler;  // If that waits for masks.
  };

  struct InFlight {
    Launched launched;
    std::vector<Arrangement::Place> places;
    int turn;
    std::exception_ptr error;
  };

  struct Recorded {
    StepShape shape;
    Graph graph;
    std::optional<Graph> sampler;  // If it waits for masks, and so is no part of `graph`.
  };

  Commands make_commands();
  void make_room(std::span<const int64_t> pages, int64_t input_words);
  void make_room_for_masks();
  /// Writes the step's inputs to the mailbox, and submits the preparation of its pages.
  void send_inputs(const Step& step, const Arrangement& arrangement, const InputLayout& layout);
  /// Records the fetch of the inputs and the forward pass, and gives the rows that it kept.
  Tensor record_forward(const InputLayout& layout, models::Pass::Inputs pass = {});
  void record_results(const InputLayout& layout, const Tensor& rows);
  Launched replay(const InputLayout& layout);
  Launched run_with_prompts(const Step& step, const Arrangement& arrangement,
                            const InputLayout& layout);
  /// Compiles in parallel the kernels of steps with these shapes.
  void compile(const WarmUp& shapes);
  void compile_if_new(const StepShape& shape);
  /// Drops what a failed step has recorded, and waits for what it has submitted.
  void recover();

  Plan plan_;
  const models::Decoder& decoder_;
  const models::CacheLayout& cache_layout_;
  Buckets buckets_;
  SharedScratch scratch_;
  Commands commands_;
  KvPool pool_;
  Sampler sampler_;
  int64_t most_sampled_;
  ResultLayout result_layout_;
  Mailbox inputs_;
  Mailbox results_;
  std::optional<TokenMasks> masks_;
  std::vector<int32_t> host_words_;
  Tensor device_words_;
  Tensor sampled_;      // i32 [most_sampled_]: the latest step's tokens.
  Tensor device_turn_;  // i32 [1]
  int turn_ = 0;
  std::list<Recorded> graphs_;  // The most recently used first.
  std::vector<StepShape> compiled_;
  std::deque<InFlight> in_flight_;
};

}  // namespace lanewise::engine
