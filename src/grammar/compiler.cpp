#include "grammar/compiler.h"

#include <algorithm>

namespace lanewise::grammar {

std::shared_ptr<const Grammar> Compiler::compile(const Tokenizer& tokenizer, int64_t vocabulary,
                                                 const std::string& format) {
  std::unique_lock lock(mutex_);
  if (!table_) table_.emplace(tokenizer, vocabulary);
  auto entry = std::ranges::find(entries_, format, &Entry::format);
  if (entry != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, entry);
    const auto grammar = entry->grammar;
    lock.unlock();
    return grammar.get();
  }
  std::promise<std::shared_ptr<const Grammar>> promise;
  entry = entries_.insert(entries_.begin(), {format, promise.get_future().share()});
  lock.unlock();
  std::shared_ptr<const Grammar> grammar;
  try {
    grammar = table_->compile(format);
  } catch (...) {
    promise.set_exception(std::current_exception());
    lock.lock();
    entries_.erase(entry);
    throw;
  }
  const size_t bytes = format.size() + size_in_bytes(*grammar);
  promise.set_value(grammar);
  lock.lock();
  entry->bytes = bytes;
  evict();
  return grammar;
}

void Compiler::evict() {
  constexpr size_t most_grammars = 128;
  constexpr size_t most_bytes = size_t{256} << 20;
  size_t count = 0;
  size_t bytes = 0;
  entries_.remove_if([&](const Entry& entry) {
    if (entry.bytes == 0) return false;
    bytes += entry.bytes;
    ++count;
    return count > most_grammars || (count > 1 && bytes > most_bytes);
  });
}

}  // namespace lanewise::grammar
