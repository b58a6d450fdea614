#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <lanewise/ir/target.h>

#include "backends/cpu/llvm_api.h"

namespace lanewise::cpu {

/// Turns LLVM IR into object files for this machine, and object files into functions. Any thread
/// may call it.
class Jit {
 public:
  explicit Jit(const Target& target);
  Jit(const Jit&) = delete;
  Jit& operator=(const Jit&) = delete;
  ~Jit();

  const std::string& version() const { return api_.version; }
  /// Everything but the source that an object file depends on, for the cache key.
  std::string identity() const;

  /// Compiles a module, with its function `entry` renamed to `symbol`. Throws `compile_failed`.
  std::string compile(const std::string& module, const std::string& entry,
                      const std::string& symbol) const;
  /// Links the object and returns a pointer to `symbol`. The code is unmapped with the last such
  /// pointer, and all must be released before the `Jit` is destroyed. A failed link leaves nothing
  /// behind. `perf` shows the code as `name`.
  std::shared_ptr<void> link(const std::string& object, const std::string& symbol,
                             const std::string& name);

 private:
  using Ref = LlvmApi::Ref;

  struct Linked {
    Ref tracker = nullptr;
    void* address = nullptr;
    int users = 0;
  };

  // These three need the lock.
  void start_linker();
  Linked add(const std::string& object, const std::string& symbol);
  void remove(Ref tracker);

  void unlink(const std::string& symbol);
  std::string take_message(char* message) const;
  void ignore(Ref error) const;
  void check(Ref error, const char* step) const;
  void check(int failed, char*& message, const char* step) const;
  Ref create_target_machine() const;

  const LlvmApi& api_;
  std::string triple_;
  std::string processor_;
  std::string features_;
  bool has_perf_map_;
  std::mutex mutex_;
  Ref linker_ = nullptr;
  /// Reference-counted, because a symbol may be linked again while its earlier copy is still
  /// waiting to be unloaded.
  std::map<std::string, Linked> linked_;
};

}  // namespace lanewise::cpu
