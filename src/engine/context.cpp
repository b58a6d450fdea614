#include <algorithm>
#include <chrono>
#include <deque>
#include <utility>

#include "base/fail.h"
#include "engine/loop.h"
#include "engine/plan.h"
#include "engine/reply.h"
#include "engine/scores.h"
#include "models/loaded.h"

namespace lanewise {
namespace {

using engine::ReplyEvent;
using engine::Sequence;
using engine::Settings;

int64_t checked_last(std::optional<int64_t> last, int64_t most) {
  if (last && (*last < 0 || *last > most))
    refuse("'last' is {}, but must be from 0 to {}", *last, most);
  return last.value_or(most);
}

std::string stream_reply(Context& context, const TextSink& sink) {
  Completion reply;
  while (const std::optional<ReplyPiece> piece = context.next_piece()) {
    reply.append(*piece);
    if (sink && !sink(piece->text)) break;
  }
  return reply.text;
}

}  // namespace

struct Context::State {
  State(const Model& its_model, const ContextOptions& options)
      : plan(plan_for(its_model, options)), loop(plan) {}

  engine::Plan plan_for(const Model& model, const ContextOptions& options) {
    engine::Plan made = engine::Plan::of(model, options);
    if (!options.progress) return made;
    made.progress = [this, report = options.progress](const engine::Step& step, int64_t layers) {
      const engine::StepRow& row = step.rows[0];
      const int64_t first = row.sequence->cached_tokens.value_or(0);
      report(row.start - first + row.tokens() * layers / std::ssize(plan.model.config().layers),
             row.sequence->prompt_length - first);
    };
    return made;
  }

  /// Seconds on a clock that stands still while kernels compile.
  double now() const {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now().time_since_epoch();
    return time.count() - plan.model.device().compile_stats().seconds;
  }

  /// Switches to another sequence, which ends any reply.
  void begin(Prompt prompt, Settings its_settings, std::optional<engine::Scoring> scoring = {}) {
    const auto settings = std::make_shared<const Settings>(std::move(its_settings));
    const auto reply = std::make_shared<engine::Reply>(
        plan.model, prompt, settings, 0,
        [this](ReplyEvent event) { events.push_back(std::move(event)); });
    end();
    sequence = std::make_shared<Sequence>(std::move(prompt.tokens), settings, reply);
    sequence->scoring = std::move(scoring);
    loop.scheduler().add(sequence);
  }

  void end() {
    if (sequence) loop.scheduler().end(*std::exchange(sequence, nullptr));
    loop.drain();
    events.clear();
  }

  /// Runs until the sequence has something to say, and throws if that is an error.
  void await_event() {
    while (events.empty()) loop.step();
    const auto* held = std::get_if<std::exception_ptr>(&events.front());
    if (held == nullptr) return;
    const std::exception_ptr error = *held;
    const bool is_poisoned = sequence->is_poisoned;
    end();
    if (is_poisoned) loop.scheduler().forget_cached();
    std::rethrow_exception(error);
  }

  void decode() {
    // A GPU runs the next step while the caller has the token, so that time counts too.
    const double start = loop.overlaps() ? latest_time : now();
    const int64_t before = sequence->length();
    const std::shared_ptr<const Sequence> running = sequence;
    await_event();
    latest_time = now();
    statistics.step_seconds += latest_time - start;
    statistics.steps += running->length() - before;
    const models::Loaded& loaded = plan.model.loaded();
    statistics.step_bytes += loaded.bytes_per_token + loaded.sizes.cache.seen_bytes(before);
  }

  void score(std::span<const Token> tokens, engine::Scoring scoring) {
    begin(std::vector(tokens.begin(), tokens.end()), {.most_length = std::ssize(tokens)},
          std::move(scoring));
    await_event();
    end();
  }

  engine::Plan plan;
  engine::Loop loop;
  std::shared_ptr<Sequence> sequence;  ///< Null once its last piece has been taken.
  std::deque<ReplyEvent> events;
  StopReason stop_reason = StopReason::none;
  ReplyStatistics statistics;
  double latest_time = 0;  ///< When the latest step was completed.
};

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Context::Context(Model model, ContextOptions options)
    : state_(std::make_unique<State>(model, options)) {}
Context::Context(Context&& other) noexcept = default;
Context& Context::operator=(Context&& other) noexcept = default;
Context::~Context() = default;

const Model& Context::model() const { return state_->plan.model; }
int64_t Context::size() const { return state_->plan.context; }
StopReason Context::stop_reason() const { return state_->stop_reason; }
const ReplyStatistics& Context::statistics() const { return state_->statistics; }

void Context::clear() {
  state_->end();
  state_->loop.scheduler().forget_cached();
}

std::string Context::answer(const std::vector<ChatMessage>& messages,
                            const GenerateOptions& options, const TextSink& sink) {
  if (!sink && !options.chat.tools.empty())
    refuse("only a sink gets the calls of tools, so answer() needs one; or use an Engine");
  start_reply(Prompt::of_chat(model().tokenizer(), messages, options.chat), options);
  return stream_reply(*this, sink);
}

std::string Context::complete(std::string_view text, const GenerateOptions& options,
                              const TextSink& sink) {
  start_reply(Prompt::of_text(model().tokenizer(), text), options);
  return stream_reply(*this, sink);
}

void Context::start(std::span<const Token> prompt, const GenerateOptions& options) {
  start_reply(std::vector(prompt.begin(), prompt.end()), options);
}

void Context::start_reply(Prompt prompt, const GenerateOptions& options) {
  State& s = *state_;
  Settings settings = Settings::of(model(), prompt, options, size());
  if (options.n != 1) refuse("'n' is {}, but a context has one sequence; use an Engine", options.n);
  s.begin(std::move(prompt), std::move(settings));
  s.stop_reason = StopReason::none;
  s.statistics = {};
  const double start = s.now();
  s.await_event();
  s.latest_time = s.now();
  const int64_t reused = s.sequence->cached_tokens.value_or(0);
  s.statistics = {.reused_tokens = reused,
                  .read_tokens = s.sequence->prompt_length - reused,
                  .read_seconds = s.latest_time - start};
}

std::optional<ReplyPiece> Context::next_piece() {
  State& s = *state_;
  if (!s.sequence) return std::nullopt;
  s.events.empty() ? s.decode() : s.await_event();
  ReplyPiece piece = std::get<ReplyPiece>(std::move(s.events.front()));
  s.events.pop_front();
  if (piece.token) ++s.statistics.generated_tokens;
  s.stop_reason = piece.stop_reason;
  if (piece.stop_reason != StopReason::none) s.sequence = nullptr;
  return piece;
}

std::optional<Token> Context::next() {
  while (const std::optional<ReplyPiece> piece = next_piece()) {
    if (piece->token) return piece->token;
  }
  return std::nullopt;
}

Tensor Context::logits(std::span<const Token> tokens, std::optional<int64_t> last) {
  const int64_t kept = checked_last(last, std::ssize(tokens));
  engine::check_tokens(model().config(), tokens, size());
  const int64_t first = std::ssize(tokens) - kept;
  Tensor out = Tensor::empty(model().device(), f32, {kept, model().config().vocabulary});
  const auto lm_head = [&](Commands& commands, const Tensor& rows, int64_t position) {
    model().loaded().decoder.lm_head(
        commands, rows, out.slice(0, position - first, position - first + rows.extent(0)));
  };
  kept > 0 ? state_->score(tokens, {first, lm_head}) : state_->end();
  return out;
}

std::vector<float> Context::log_probabilities(std::span<const Token> tokens,
                                              std::optional<int64_t> last) {
  const int64_t length = std::ssize(tokens);
  const int64_t kept = checked_last(last, std::max<int64_t>(length - 1, 0));
  engine::check_tokens(model().config(), tokens, size());
  const engine::Scores scores(model(), tokens, kept, 0);
  state_->score(tokens, scores.scoring());
  return scores.logprobs();
}

}  // namespace lanewise
