// A draft model has an engine of its own. Each draft is a short greedy request to it, whose prompt
// is the whole sequence. Its prefix cache makes that cheap, and so takes care of rejected drafts
// and of the steps in which nothing was drafted.

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/loop.h"
#include "engine/plan.h"

namespace lanewise::engine {
namespace {

/// A draft that fails is the last for its sequence. Its KV is not cached, so each further one would
/// start from the first token.
class DraftListener final : public Listener {
 public:
  DraftListener(Sequence& target, int64_t vocabulary) : target_(target), vocabulary_(vocabulary) {}

  bool on_token(const Sampled& sampled) override {
    if (sampled.token < vocabulary_) target_.drafts.push_back(sampled.token);
    return sampled.token < vocabulary_;
  }
  void on_most_length() override {}
  void on_bad_logits(int64_t /*length*/) override { target_.may_speculate = false; }
  void on_error(const std::exception_ptr& /*error*/) override { target_.may_speculate = false; }

 private:
  Sequence& target_;
  int64_t vocabulary_;
};

class ModelDrafter final : public Drafter {
 public:
  ModelDrafter(const Plan& plan, int64_t vocabulary)
      : loop_(plan),
        own_vocabulary_(static_cast<Token>(plan.model.config().vocabulary)),
        vocabulary_(vocabulary) {}

  void propose(std::span<const Wish> wishes) override {
    std::vector<std::shared_ptr<Sequence>> requests;
    for (const auto& [sequence, count] : wishes) {
      std::vector<Token> prompt = sequence->tokens;
      for (Token& token : prompt) token = std::min(token, own_vocabulary_ - 1);
      requests.push_back(std::make_shared<Sequence>(
          std::move(prompt),
          std::make_shared<const Settings>(Settings{.most_length = sequence->length() + count}),
          std::make_shared<DraftListener>(*sequence, vocabulary_)));
      loop_.scheduler().add(requests.back());
    }
    // A long prompt must not stall the running replies, so it is read over several calls.
    for (int64_t i = 0; i < most_drafts && !loop_.is_idle(); ++i) loop_.step();
    loop_.drain();
    for (const std::shared_ptr<Sequence>& request : requests) loop_.scheduler().end(*request);
  }

 private:
  Loop loop_;
  Token own_vocabulary_;
  int64_t vocabulary_;
};

}  // namespace

std::unique_ptr<Drafter> make_model_drafter(const Plan& plan) {
  return std::make_unique<ModelDrafter>(plan.for_drafting(), plan.model.config().vocabulary);
}

}  // namespace lanewise::engine
