// MTLDevice, and what it makes but for queues and fences.

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include <unistd.h>

#include "metal_stand_in/foundation.h"
#include "metal_stand_in/resources.h"

namespace lanewise::stand_in {
namespace {

struct CompileOptions final : Object {
  CompileOptions();
  void set_fast_math(bool enabled) { fast_math = enabled; }
  void set_language_version(UInteger version) {
    if (version != (3 << 16) + 1) die("the stand-in has only version 3.1 of the language");
  }

  bool fast_math = true;
};

struct Function final : Object {
  explicit Function(Kernel its_kernel);

  Kernel kernel;
};

struct Library final : Object {
  explicit Library(Kernel its_kernel);
  Object* new_function(Object* name) {
    return expect<String>(name)->text == kernel.name ? make<Function>(kernel) : nullptr;
  }

  Kernel kernel;
};

/// Lets other threads send messages while this one compiles.
struct Unlocked {
  Unlocked() { big_lock().unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { big_lock().lock(); }
};

struct Device final : Object {
  Device();

  Object* name() {
    return make<String>(controls().quirks.intel_gpu ? "Intel Iris" : "a stand-in for an Apple M1")
        ->autorelease();
  }
  bool supports_family(long family) {
    return !controls().quirks.intel_gpu && family > 1000 && family <= 1007;
  }
  uint64_t working_set_bytes() { return uint64_t{2} << 30; }
  UInteger max_buffer_bytes() { return UInteger{3} << 29; }
  Object* queue(UInteger /*max_in_flight*/) { return new_command_queue(); }
  Object* fence() { return new_fence(); }

  Object* new_buffer(UInteger length, UInteger options) {
    constexpr size_t alignment = 256;
    void* memory = nullptr;
    if (!accepts(length, options) || posix_memalign(&memory, alignment, length) != 0)
      return nullptr;
    return make<Buffer>(std::shared_ptr<void>(memory, std::free), length);
  }

  Object* new_buffer_over(void* memory, UInteger length, UInteger options, void* deallocator) {
    if (deallocator != nullptr) die("the stand-in cannot call a block");
    const bool is_whole_pages = (reinterpret_cast<UInteger>(memory) | length) % getpagesize() == 0;
    if (!accepts(length, options) || !is_whole_pages) return nullptr;
    return make<Buffer>(std::shared_ptr<void>(memory, [](void*) {}), length);
  }

  Object* new_library(Object* source, Object* options, Object** error) {
    std::string text = expect<String>(source)->text;
    if (controls().edit_source) text = controls().edit_source(text);
    const bool fast_math = options == nullptr || expect<CompileOptions>(options)->fast_math;
    const Quirks quirks = controls().quirks;
    try {
      Kernel kernel = [&] {
        const Unlocked unlocked;
        return compile(text, fast_math, quirks);
      }();
      *error = make<Error>("Compilation succeeded with warnings")->autorelease();
      return make<Library>(std::move(kernel));
    } catch (const std::runtime_error& problem) {
      *error = make<Error>(problem.what())->autorelease();
      return nullptr;
    }
  }

  Object* new_pipeline(Object* function, Object** /*error*/) {
    return make<Pipeline>(expect<Function>(function)->kernel);
  }

  bool accepts(UInteger length, UInteger options) {
    constexpr UInteger storage_mode = 0xf0;
    if ((options & storage_mode) != 0) die("the stand-in has only shared storage");
    return length > 0 && length <= max_buffer_bytes();
  }
};

Class* const options_class =
    define_class("MTLCompileOptions",
                 {{"setFastMathEnabled:", method<&CompileOptions::set_fast_math>()},
                  {"setLanguageVersion:", method<&CompileOptions::set_language_version>()}},
                 {{"alloc", allocator<CompileOptions>()}});
Class* const function_class = define_class("MTLFunction", {});
Class* const library_class =
    define_class("MTLLibrary", {{"newFunctionWithName:", method<&Library::new_function>()}});
Class* const buffer_class = define_class("MTLBuffer", {{"contents", method<&Buffer::contents>()}});
Class* const pipeline_class = define_class(
    "MTLComputePipelineState", {{"maxTotalThreadsPerThreadgroup", method<&Pipeline::max_threads>()},
                                {"threadExecutionWidth", method<&Pipeline::execution_width>()}});
Class* const device_class = define_class(
    "MTLDevice",
    {{"name", method<&Device::name>()},
     {"supportsFamily:", method<&Device::supports_family>()},
     {"recommendedMaxWorkingSetSize", method<&Device::working_set_bytes>()},
     {"maxBufferLength", method<&Device::max_buffer_bytes>()},
     {"newCommandQueueWithMaxCommandBufferCount:", method<&Device::queue>()},
     {"newFence", method<&Device::fence>()},
     {"newBufferWithLength:options:", method<&Device::new_buffer>()},
     {"newBufferWithBytesNoCopy:length:options:deallocator:", method<&Device::new_buffer_over>()},
     {"newLibraryWithSource:options:error:", method<&Device::new_library>()},
     {"newComputePipelineStateWithFunction:error:", method<&Device::new_pipeline>()}});

CompileOptions::CompileOptions() : Object(options_class) {}
Function::Function(Kernel its_kernel) : Object(function_class), kernel(std::move(its_kernel)) {}
Library::Library(Kernel its_kernel) : Object(library_class), kernel(std::move(its_kernel)) {}
Device::Device() : Object(device_class) {}

}  // namespace

Buffer::Buffer(std::shared_ptr<void> its_memory, UInteger its_length)
    : Object(buffer_class), memory(std::move(its_memory)), length(its_length) {}

Pipeline::Pipeline(Kernel its_kernel) : Object(pipeline_class), kernel(std::move(its_kernel)) {}

UInteger Pipeline::max_threads() {
  return std::min<UInteger>(kernel.max_threads, controls().quirks.small_pipelines ? 128 : 1024);
}

extern "C" Object* MTLCopyAllDevices() {  // NOLINT(readability-identifier-naming)
  const std::lock_guard lock(big_lock());
  return make<Array>(std::vector{hold(make<Device>()->autorelease())});
}

}  // namespace lanewise::stand_in
