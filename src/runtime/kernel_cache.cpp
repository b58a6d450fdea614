#include "runtime/kernel_cache.h"

#include <algorithm>
#include <set>

#include <lanewise/base/error.h>

#include "base/float_mode.h"
#include "base/hash.h"
#include "ir/passes/passes.h"

namespace lanewise::runtime {
namespace {

/// Loads a cached binary, or returns null if the back end refuses it. A valid checksum proves only
/// that the file is intact, not that it will load.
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

std::shared_ptr<TracedKernel> KernelCache::trace(const KernelDef& kernel) {
  std::shared_ptr<TracedKernel> traced = table_.find(kernel);
  const std::lock_guard lock(traced->mutex);
  if (!traced->prepared) {
    const BusyClock::Work timed(clock_);
    const DefaultFloatMode float_mode;  // Constants are folded in the host's arithmetic.
    traced->prepared =
        pipeline_.prepare(kernel.body()->trace(backend_.target()), backend_.target());
  }
  return traced;
}

const Program& KernelCache::compile(TracedKernel& kernel, const std::vector<int>& loaded_scalars) {
  const std::lock_guard lock(kernel.mutex);
  if (const auto found = kernel.programs.find(loaded_scalars); found != kernel.programs.end()) {
    return found->second;
  }
  const BusyClock::Work timed(clock_);
  const DefaultFloatMode float_mode;
  const ir::Function lowered =
      pipeline_.lower(loaded_scalars.empty() ? *kernel.prepared
                                             : ir::load_scalars(*kernel.prepared, loaded_scalars),
                      backend_.target());
  Program program{code_for(lowered), ir::interface_of(lowered), lowered.signature.shared_bytes};
  program.traffic = ir::traffic_of(*kernel.prepared);
  if (const int log = lowered.signature.log; log >= 0) {
    program.log_offset = std::ranges::find(program.interface.slots, log, &ir::Slot::symbol)->offset;
  }
  return kernel.programs.emplace(loaded_scalars, std::move(program)).first->second;
}

void KernelCache::compile(const WantedKernel& wanted) {
  const std::shared_ptr<TracedKernel> traced = trace(wanted.kernel);
  const std::vector<ir::Symbol>& symbols = traced->prepared->signature.symbols;
  std::vector<int> loaded_scalars;
  for (int i = 0; i < std::ssize(symbols); ++i) {
    if (symbols[i].kind == ir::SymbolKind::scalar &&
        std::ranges::count(wanted.tensors, symbols[i].name) > 0)
      loaded_scalars.push_back(i);
  }
  compile(*traced, loaded_scalars);
}

std::vector<WantedKernel> KernelCache::distinct(std::vector<WantedKernel> wanted) {
  std::set<std::pair<std::shared_ptr<TracedKernel>, std::vector<std::string>>> seen;
  std::erase_if(wanted, [&](const WantedKernel& each) {
    return !seen.emplace(table_.find(each.kernel), each.tensors).second;
  });
  return wanted;
}

std::shared_ptr<const Code> KernelCache::code_for(const ir::Function& lowered) {
  const std::unique_ptr<KernelBuild> build = backend_.start_build(lowered);
  const std::optional<std::string> identity = build->identity();
  const std::optional<std::string> key = identity ? std::optional(digest(*identity)) : std::nullopt;

  std::unique_lock map_lock(mutex_);
  std::shared_ptr<Code>& known = binaries_[key.value_or(std::to_string(wanted_))];
  if (!known) known = std::make_shared<Code>();
  known->last_wanted = wanted_++;
  std::shared_ptr<Code> code = known;
  map_lock.unlock();

  const std::lock_guard lock(code->mutex);
  if (code->loaded) return code;
  if (lowered.signature.log >= 0) code->messages = catalog_.add(lowered);
  code->loaded = load(*build, build->is_stored() ? key : std::nullopt);
  return code;
}

std::unique_ptr<LoadedKernel> KernelCache::load(const KernelBuild& build,
                                                const std::optional<std::string>& disk_key) {
  const std::optional<std::string> cached = disk_key ? disk_.read(*disk_key) : std::nullopt;
  if (std::unique_ptr<LoadedKernel> loaded = cached ? load_if_sound(build, *cached) : nullptr) {
    count(&CompileStats::from_disk);
    return loaded;
  }
  const std::string compiled = build.compile();
  // Store before loading, so that a retry after running out of memory need not compile again.
  if (disk_key) disk_.write(*disk_key, compiled);
  std::unique_ptr<LoadedKernel> loaded = build.load(compiled);
  count(&CompileStats::compiled);
  return loaded;
}

std::vector<std::shared_ptr<const Code>> KernelCache::take_unused(size_t most) {
  const std::lock_guard lock(mutex_);
  std::vector<decltype(binaries_)::iterator> unused;
  for (auto binary = binaries_.begin(); binary != binaries_.end(); ++binary) {
    if (binary->second.use_count() == 1) unused.push_back(binary);
  }
  if (unused.size() <= most) return {};
  std::ranges::sort(unused, {}, [](const auto& binary) { return binary->second->last_wanted; });
  unused.resize(unused.size() - most / 2);
  std::vector<std::shared_ptr<const Code>> taken;
  for (const auto& binary : unused) taken.push_back(std::move(binaries_.extract(binary).mapped()));
  return taken;
}

void KernelCache::count(int64_t CompileStats::* counter) {
  const std::lock_guard lock(mutex_);
  ++(stats_.*counter);
}

CompileStats KernelCache::stats() const {
  const std::lock_guard lock(mutex_);
  return {stats_.compiled, stats_.from_disk, clock_.seconds()};
}

}  // namespace lanewise::runtime
