#include "backends/cpu/jit.h"

#include <memory>
#include <utility>

#include "backends/cpu/perf_map.h"
#include "base/fail.h"

namespace lanewise::cpu {
namespace {

using Owned = std::unique_ptr<void, void (*)(void*)>;

// The emitted IR is already vectorized, so these few passes match O2 in far less time. The first,
// SROA, promotes stack variables to registers.
constexpr const char* pipeline =
    "function(sroa,early-cse,{0},simplifycfg,loop-mssa(loop-rotate,licm),early-cse,{0},"
    "simplifycfg)";

// Values of LLVM's C enums.
constexpr int return_status_action = 2;
constexpr int default_optimisation = 2;
constexpr int absolute_addresses = 1;
constexpr int position_independent = 2;
constexpr int small_code_model = 3;
constexpr int large_code_model = 6;
constexpr int object_file = 1;

/// Whether to link with LLVM's default layer, JITLink, which keeps an object's sections together.
/// Before LLVM 19, it looks up LLVM's own symbols among the process's global ones, where they would
/// clash with any other copy of LLVM.
///
/// Those versions use RuntimeDyld, which maps each section separately. With the CUDA driver's
/// address reservations in between, a kernel's constants may lie beyond the reach of a 32-bit
/// offset, which is then silently truncated. So they compile with the large code model.
bool uses_default_layer(unsigned major) { return major >= 19; }

}  // namespace

Jit::Jit(const Target& target) : api_(LlvmApi::get()), has_perf_map_(wants_perf_map()) {
  const LlvmApi::Use use(api_);
  triple_ = take_message(api_.get_default_triple());
  processor_ = take_message(api_.get_host_cpu_name());
  features_ = take_message(api_.get_host_cpu_features());
#if defined(__x86_64__)
  // With AVX512-FP16, LLVM 17 inverts some f16 comparisons. Kernels compute in f32, so disabling it
  // costs nothing.
  features_ += ",-avx512fp16";
  // Disable the vector extensions that are wider than the target.
  if (target.vector_bytes < 64) features_ += ",-avx512f";
  if (target.vector_bytes < 32) features_ += ",-avx2";
#else
  // On Linux, LLVM does not detect the dot-product extension.
  if (target.byte_unit == ByteUnit::neon_dot) features_ += ",+dotprod";
#endif
}

Jit::~Jit() {
  const LlvmApi::Use use(api_);
  if (linker_ != nullptr) ignore(api_.dispose_jit(linker_));
}

std::string Jit::identity() const {
  return fmt::format("{} {} {} {} {} {}", api_.version, triple_, processor_, features_, pipeline,
                     uses_default_layer(api_.major) ? "small" : "large");
}

std::string Jit::take_message(char* message) const {
  std::string text = message != nullptr ? message : "";
  api_.dispose_message(message);
  return text;
}

void Jit::ignore(Ref error) const {
  if (error != nullptr) api_.dispose_error_message(api_.get_error_message(error));
}

void Jit::check(Ref error, const char* step) const {
  if (error == nullptr) return;
  char* message = api_.get_error_message(error);
  const std::string text = message;
  api_.dispose_error_message(message);
  fail(ErrorCode::compile_failed, "{} could not {}: {}", api_.version, step, text);
}

void Jit::check(int failed, char*& message, const char* step) const {
  const std::string text = take_message(std::exchange(message, nullptr));
  if (failed != 0) fail(ErrorCode::compile_failed, "{} could not {}: {}", api_.version, step, text);
}

Jit::Ref Jit::create_target_machine() const {
  Ref target = nullptr;
  char* message = nullptr;
  check(api_.get_target_from_triple(triple_.c_str(), &target, &message), message,
        "find this machine");
  const bool is_near = uses_default_layer(api_.major);
  return api_.create_target_machine(target, triple_.c_str(), processor_.c_str(), features_.c_str(),
                                    default_optimisation,
                                    is_near ? position_independent : absolute_addresses,
                                    is_near ? small_code_model : large_code_model);
}

std::string Jit::compile(const std::string& module, const std::string& entry,
                         const std::string& symbol) const {
  const LlvmApi::Use use(api_);
  const Owned context(api_.context_create(), api_.context_dispose);
  const Owned machine(create_target_machine(), api_.dispose_target_machine);
  char* message = nullptr;
  Ref parsed = nullptr;  // The context owns it, and the parser takes the buffer.
  Ref text = api_.create_buffer(module.data(), module.size(), entry.c_str());
  check(api_.parse_ir(context.get(), text, &parsed, &message), message, "parse a kernel");
  check(api_.verify_module(parsed, return_status_action, &message), message, "verify a kernel");
  api_.set_value_name(api_.get_named_function(parsed, entry.c_str()), symbol.data(), symbol.size());
  api_.set_target(parsed, triple_.c_str());
  const Owned layout(api_.create_data_layout(machine.get()), api_.dispose_data_layout);
  api_.set_module_data_layout(parsed, layout.get());

  // From LLVM 18, instcombine aborts unless one iteration reaches a fixpoint. Turn that check off.
  const std::string passes = fmt::format(
      fmt::runtime(pipeline), api_.major >= 18 ? "instcombine<no-verify-fixpoint>" : "instcombine");
  const Owned options(api_.create_pass_options(), api_.dispose_pass_options);
  check(api_.run_passes(parsed, passes.c_str(), machine.get(), options.get()), "optimise a kernel");

  Ref buffer = nullptr;
  check(api_.emit_to_buffer(machine.get(), parsed, object_file, &message, &buffer), message,
        "compile a kernel");
  const Owned object(buffer, api_.dispose_buffer);
  return {api_.get_buffer_start(buffer), api_.get_buffer_size(buffer)};
}

void Jit::start_linker() {
  Ref builder = api_.create_jit_builder();
  const auto create_layer = [](void* api, Ref session, const char*) {
    return static_cast<const LlvmApi*>(api)->create_dyld_layer(session);
  };
  if (!uses_default_layer(api_.major))
    api_.set_layer_creator(builder, create_layer, const_cast<LlvmApi*>(&api_));
  check(api_.create_jit(&linker_, builder), "start its linker");
  // Kernels may call memcpy and the math library.
  Ref process = nullptr;
  check(api_.create_process_generator(&process, api_.get_global_prefix(linker_), nullptr, nullptr),
        "list the process's symbols");
  api_.add_generator(api_.get_main_dylib(linker_), process);
}

Jit::Linked Jit::add(const std::string& object, const std::string& symbol) {
  const LlvmApi::Use use(api_);
  if (linker_ == nullptr) start_linker();
  Ref tracker = api_.create_tracker(api_.get_main_dylib(linker_));
  Ref buffer = api_.create_buffer(object.data(), object.size(), symbol.c_str());
  uint64_t address = 0;
  Ref error = api_.add_object(linker_, tracker, buffer);
  if (error == nullptr) error = api_.lookup(linker_, &address, symbol.c_str());
  // Remove the failed object, or its symbols would clash with those of a later, valid one.
  if (error != nullptr) remove(tracker);
  check(error, "link a kernel");
  return {tracker, reinterpret_cast<void*>(address)};
}

void Jit::remove(Ref tracker) {
  const LlvmApi::Use use(api_);
  ignore(api_.remove_tracked(tracker));
  api_.release_tracker(tracker);
  api_.clear_dead_names(api_.get_name_pool(api_.get_session(linker_)));
}

std::shared_ptr<void> Jit::link(const std::string& object, const std::string& symbol,
                                const std::string& name) {
  std::unique_lock lock(mutex_);
  auto found = linked_.find(symbol);
  if (found == linked_.end()) {
    found = linked_.emplace(symbol, add(object, symbol)).first;
    if (has_perf_map_) add_to_perf_map(object, symbol, found->second.address, name);
  }
  ++found->second.users;
  lock.unlock();
  return {found->second.address, [this, symbol](void* /*address*/) { unlink(symbol); }};
}

void Jit::unlink(const std::string& symbol) {
  const std::lock_guard lock(mutex_);
  const auto found = linked_.find(symbol);
  // A perf map has one name for each address, so no other code may take this one's place.
  if (--found->second.users > 0 || has_perf_map_) return;
  remove(found->second.tracker);
  linked_.erase(found);
}

}  // namespace lanewise::cpu
