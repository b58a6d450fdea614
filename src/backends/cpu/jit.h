#pragma once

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
  /// All that an object file depends on, but for its source.
  std::string identity() const;

  /// Compiles a module, with its function `entry` renamed to `symbol`. Throws `compile_failed`.
  std::string compile(const std::string& module, const std::string& entry,
                      const std::string& symbol) const;
  /// The address of `symbol`, which must be new. It is valid for as long as this object lives.
  /// An object that fails to link leaves nothing behind.
  void* link(const std::string& object, const std::string& symbol);

 private:
  using Ref = LlvmApi::Ref;

  std::string take_message(char* message) const;
  void ignore(Ref error) const;
  void check(Ref error, const char* step) const;
  void check(int failed, char*& message, const char* step) const;
  Ref create_target_machine() const;

  const LlvmApi& api_;
  std::string triple_;
  std::string processor_;
  std::string features_;
  std::mutex mutex_;
  Ref linker_ = nullptr;
};

}  // namespace lanewise::cpu
