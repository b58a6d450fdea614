#include "engine/speculation.h"

#include <algorithm>
#include <cmath>
#include <variant>
#include <vector>

#include "engine/plan.h"
#include "models/loaded.h"

namespace lanewise::engine {
namespace {

double row_cost(const Model& model) {
  // A row is cheap while reading the weights bounds the step, but may bring in experts of its own.
  const bool is_gpu = model.device().target().simt;
  if (model.config().experts > 0) return is_gpu ? 0.25 : 0.6;
  if (!is_gpu) return 0.25;
  const models::Sizes& sizes = model.loaded().sizes;
  return sizes.weight_bytes < 2 * sizes.parameters ? 0.03 : 0.01;
}

}  // namespace

std::unique_ptr<Speculation> Speculation::of(const Plan& plan) {
  if (plan.draft.index() == 0) return nullptr;
  const int64_t fixed = plan.tuned("engine.drafts", -1);
  const auto fixed_drafts = fixed < 0 ? std::nullopt : std::optional(fixed);
  DraftCosts costs{.row = row_cost(plan.model)};
  const auto* draft = std::get_if<Model>(&plan.draft);
  if (draft == nullptr)
    return std::make_unique<Speculation>(make_ngram_drafter(), costs, fixed_drafts);
  constexpr double launch_cost = 0.05;  // Even a tiny model's step takes this much.
  costs.round = launch_cost + static_cast<double>(draft->loaded().bytes_per_token) /
                                  static_cast<double>(plan.model.loaded().bytes_per_token);
  return std::make_unique<Speculation>(make_model_drafter(plan), costs, fixed_drafts);
}

int64_t Speculation::drafts_for(const Sequence& sequence, size_t batch) const {
  const bool has_begun_reply = sequence.is_decoding() && sequence.length() > sequence.prompt_length;
  if (!has_begun_reply || !sequence.may_speculate) return 0;
  const int64_t most = std::min(most_drafts, sequence.room() - 1);
  if (fixed_drafts_) return std::min(*fixed_drafts_, most);
  // The estimate starts as if two drafts had been tried, with this share of them accepted.
  constexpr double hope = 0.75;
  constexpr double least_gain = 0.15;  // A step with drafts loses its overlap with the host.
  const double acceptance = (sequence.accepted + 2 * hope) / (sequence.verified + 2);
  const double rows = static_cast<double>(batch) * costs_.row;
  const double cost = std::max((rows + costs_.round) / (1 + rows), least_gain);
  int64_t count = 0;
  while (count < most && std::pow(acceptance, count + 1) > cost) ++count;
  return count;
}

bool Speculation::may_pay(const Scheduler::Sequences& running) {
  constexpr float fading = 0.98F;
  bool pays = false;
  for (const std::shared_ptr<Sequence>& sequence : running) {
    sequence->accepted *= fading;
    sequence->verified *= fading;
    pays =
        pays || (drafts_for(*sequence, running.size()) > 0 && drafter_->has_prospects(*sequence));
  }
  return pays;
}

void Speculation::propose(const Scheduler::Sequences& running) {
  std::vector<Drafter::Wish> wishes;
  for (const std::shared_ptr<Sequence>& sequence : running) {
    const int64_t tokens = drafts_for(*sequence, running.size());
    if (tokens > 0) wishes.push_back({sequence.get(), tokens});
  }
  drafter_->propose(wishes);
  for (const auto& [sequence, count] : wishes) {
    if (sequence->guide)
      sequence->drafts.resize(sequence->guide->allowed_drafts(sequence->tokens, sequence->drafts));
  }
}

}  // namespace lanewise::engine
