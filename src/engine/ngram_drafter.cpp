// Prompt lookup decoding. It finds earlier occurrences of a sequence's last three tokens through
// hash chains, as LZ77 does, and drafts what followed the one that matches furthest back.

#include <algorithm>
#include <any>
#include <unordered_map>
#include <vector>

#include "engine/speculation.h"

namespace lanewise::engine {
namespace {

class NgramIndex {
 public:
  /// Where the best earlier occurrence of the last tokens ends, or 0 if there is none.
  int64_t find(std::span<const Token> tokens) {
    constexpr int most_candidates = 16;
    constexpr int64_t long_enough = 32;
    catch_up(tokens);
    const int64_t length = std::ssize(tokens);
    int64_t best = 0;
    int64_t longest = gram - 1;
    int64_t end = earlier_[length];
    for (int tried = 0; end > 0 && tried < most_candidates; ++tried, end = earlier_[end]) {
      int64_t same = 0;
      while (same < std::min(end, long_enough) &&
             tokens[end - 1 - same] == tokens[length - 1 - same])
        ++same;
      if (same <= longest) continue;
      longest = same;
      best = end;
    }
    return best;
  }

 private:
  static constexpr int64_t gram = 3;

  void catch_up(std::span<const Token> tokens) {
    for (int64_t end = std::ssize(earlier_); end <= std::ssize(tokens); ++end) {
      uint64_t hash = 0;
      for (const Token token : tokens.subspan(end - gram, gram)) hash = (hash << 21) + token;
      earlier_.push_back(std::exchange(latest_[hash], static_cast<int32_t>(end)));
    }
  }

  std::unordered_map<uint64_t, int32_t> latest_;  // Where each trigram last ended.
  std::vector<int32_t> earlier_ =
      std::vector<int32_t>(gram);  // By a trigram's end, the one before.
};

class NgramDrafter final : public Drafter {
 public:
  bool has_prospects(Sequence& sequence) override { return find(sequence) > 0; }

  void propose(std::span<const Wish> wishes) override {
    for (const auto& [sequence, count] : wishes) {
      const int64_t first = find(*sequence);
      // An occurrence that runs into the end of the sequence is a repeating pattern.
      for (int64_t i = 0; first > 0 && i < count; ++i)
        sequence->drafts.push_back(sequence->tokens[first + i % (sequence->length() - first)]);
    }
  }

 private:
  static int64_t find(Sequence& sequence) {
    if (!sequence.drafter_state.has_value()) sequence.drafter_state = NgramIndex();
    return std::any_cast<NgramIndex&>(sequence.drafter_state).find(sequence.tokens);
  }
};

}  // namespace

std::unique_ptr<Drafter> make_ngram_drafter() { return std::make_unique<NgramDrafter>(); }

}  // namespace lanewise::engine
