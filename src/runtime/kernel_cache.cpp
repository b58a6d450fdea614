#include "runtime/kernel_cache.h"

#include <algorithm>
#include <chrono>
#include <set>

#include <lanewise/base/error.h>

#include "base/float_mode.h"
#include "base/hash.h"
#include "ir/passes/passes.h"

namespace lanewise::runtime {
namespace {

/// Adds its own lifetime to a total.
class Stopwatch {
 public:
  Stopwatch(double& total, std::mutex& mutex) : total_(total), mutex_(mutex) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    const std::lock_guard lock(mutex_);
    total_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double& total_;
  std::mutex& mutex_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Null if the back end refuses the binary. A checksum shows only that it is what was written.
std::unique_ptr<LoadedKernel> load_if_sound(const KernelBuild& build, const std::string& binary) {
  try {
    return build.load(binary);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;
    return nullptr;
  }
}

}  // namespace

Pipeline Pipeline::standard() {
  return {ir::prepare, [](const ir::Function& prepared, const Target& target) {
            return target.is_checked ? prepared : ir::lower(prepared, target);
          }};
}

TracedKernel& KernelCache::find(const KernelDef& kernel) {
  const std::shared_ptr<const KernelDef::Body>& body = kernel.body();
  const void* family = body->family();
  const std::lock_guard lock(mutex_);
  std::vector<Entry>& entries = families_[family];
  for (const Entry& entry : entries) {
    const bool is_same =
        entry.kept ? body->has_same_spec(*entry.kept) && body->name() == entry.kept->name()
                   : !entry.body.owner_before(body) && !body.owner_before(entry.body);
    if (is_same) return *entry.traced;
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.body.expired(); });
  entries.push_back({body, family != nullptr ? body : nullptr, std::make_unique<TracedKernel>()});
  return *entries.back().traced;
}

TracedKernel& KernelCache::trace(const KernelDef& kernel) {
  TracedKernel& traced = find(kernel);
  const std::lock_guard lock(traced.mutex);
  if (!traced.prepared) {
    const Stopwatch stopwatch(stats_.seconds, mutex_);
    const DefaultFloatMode float_mode;  // Constants are folded in the host's arithmetic.
    traced.prepared = pipeline_.prepare(kernel.body()->trace(backend_.target()), backend_.target());
  }
  return traced;
}

const Program& KernelCache::compile(TracedKernel& kernel, const std::vector<int>& loaded_scalars) {
  const std::lock_guard lock(kernel.mutex);
  if (const auto found = kernel.programs.find(loaded_scalars); found != kernel.programs.end()) {
    return found->second;
  }
  const Stopwatch stopwatch(stats_.seconds, mutex_);
  const DefaultFloatMode float_mode;
  const ir::Function lowered =
      pipeline_.lower(loaded_scalars.empty() ? *kernel.prepared
                                             : ir::load_scalars(*kernel.prepared, loaded_scalars),
                      backend_.target());
  Program program{load(*backend_.start_build(lowered)), ir::interface_of(lowered),
                  lowered.signature.shared_bytes};
  if (const int log = lowered.signature.log; log >= 0) {
    catalog_.add(lowered);
    program.log_offset = std::ranges::find(program.interface.slots, log, &ir::Slot::symbol)->offset;
  }
  return kernel.programs.emplace(loaded_scalars, std::move(program)).first->second;
}

void KernelCache::compile(const WantedKernel& wanted) {
  TracedKernel& traced = trace(wanted.kernel);
  const std::vector<ir::Symbol>& symbols = traced.prepared->signature.symbols;
  std::vector<int> loaded_scalars;
  for (int i = 0; i < std::ssize(symbols); ++i) {
    if (symbols[i].kind == ir::SymbolKind::scalar &&
        std::ranges::count(wanted.tensors, symbols[i].name) > 0)
      loaded_scalars.push_back(i);
  }
  compile(traced, loaded_scalars);
}

std::vector<WantedKernel> KernelCache::distinct(std::vector<WantedKernel> wanted) {
  std::set<std::pair<const TracedKernel*, std::vector<std::string>>> seen;
  std::erase_if(wanted, [&](const WantedKernel& each) {
    return !seen.emplace(&find(each.kernel), each.tensors).second;
  });
  return wanted;
}

std::shared_ptr<const LoadedKernel> KernelCache::load(const KernelBuild& build) {
  const std::optional<std::string> identity = build.identity();
  if (!identity) {
    count(&CompileStats::compiled);
    return build.load(build.compile());
  }
  const std::string key = digest(*identity);
  std::unique_lock map_lock(mutex_);
  Binary& binary = binaries_[key];
  map_lock.unlock();

  const std::lock_guard lock(binary.mutex);
  if (binary.loaded) return binary.loaded;
  const std::optional<std::string> cached = build.is_stored() ? disk_.read(key) : std::nullopt;
  if (cached) binary.loaded = load_if_sound(build, *cached);
  if (binary.loaded) {
    count(&CompileStats::from_disk);
  } else {
    const std::string compiled = build.compile();
    // First, so that a load that finds no room costs no compile.
    if (build.is_stored()) disk_.write(key, compiled);
    binary.loaded = build.load(compiled);
    count(&CompileStats::compiled);
  }
  return binary.loaded;
}

void KernelCache::count(int64_t CompileStats::* counter) {
  const std::lock_guard lock(mutex_);
  ++(stats_.*counter);
}

CompileStats KernelCache::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

}  // namespace lanewise::runtime
