#include <algorithm>
#include <cmath>

#include <lanewise/models/context.h>

#include "base/fail.h"
#include "engine/reply.h"

namespace lanewise {

Perplexity perplexity(const Model& model, std::string_view text, const PerplexityOptions& options) {
  constexpr int64_t shortest = 4;
  if (options.window < shortest)
    refuse("perplexity: the window is {} tokens, but must be at least {}", options.window,
           shortest);
  const std::vector<Token> tokens = model.tokenizer().encode(text, {.control_tokens = false});
  const std::vector<Token> markers = model.tokenizer().encode("");
  const int64_t window = std::min<int64_t>(options.window, std::ssize(tokens));
  if (window < shortest)
    refuse("perplexity: the text has {} tokens, but must have at least {}", window, shortest);

  Context context(model, {.size = window});
  const int64_t windows = std::ssize(tokens) / window;
  double sum = 0;
  double squares = 0;
  int64_t count = 0;
  for (int64_t i = 0; i < windows; ++i) {
    if (options.progress) options.progress(i, windows);
    std::vector<Token> part(tokens.begin() + i * window, tokens.begin() + (i + 1) * window);
    if (!markers.empty() && markers[0] == tokens[0]) part[0] = markers[0];
    for (const double score : context.log_probabilities(part, window - window / 2 - 1)) {
      if (!std::isfinite(score))
        throw engine::bad_logits_error(model, fmt::format("in window {} of the text", i + 1));
      sum -= score;
      squares += score * score;
      ++count;
    }
  }
  const double mean = sum / count;
  const double variance = std::max(squares / count - mean * mean, 0.0);
  return {std::exp(mean), std::exp(mean) * std::sqrt(variance / std::max<int64_t>(count - 1, 1)),
          count};
}

}  // namespace lanewise
