#pragma once

#include <cstdint>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "grammar/backend.h"

namespace lanewise::grammar {

/// Compiles grammars for one model, and keeps the latest ones. It costs nothing until it is used.
/// Any thread may use it, and waits only for the grammar that it asks for.
class [[gnu::visibility("hidden")]] Compiler {
 public:
  /// As `TokenTable::compile`. Every call must give the same tokenizer and vocabulary.
  std::shared_ptr<const Grammar> compile(const Tokenizer& tokenizer, int64_t vocabulary,
                                         const std::string& format);

 private:
  struct Entry {
    std::string format;
    std::shared_future<std::shared_ptr<const Grammar>> grammar;
    size_t bytes = 0;  // Zero until it is compiled.
  };

  void evict();

  std::mutex mutex_;
  std::optional<TokenTable> table_;
  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace lanewise::grammar
