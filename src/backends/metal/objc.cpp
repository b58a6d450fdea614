#include "backends/metal/objc.h"

#include "backends/metal/api.h"
#include "base/fail.h"
#include "base/load_once.h"
#include "base/shared_library.h"

namespace lanewise::metal {
namespace {

Framework load() {
  const std::optional<SharedLibrary> library =
      SharedLibrary::open("/System/Library/Frameworks/Metal.framework/Metal");
  if (!library) {
    fail(ErrorCode::unavailable,
         "this system has no Metal; the metal device needs Apple silicon and macOS 14 or newer");
  }
  const SharedLibrary& symbols = *library;
  return {symbols["objc_getClass"], symbols["sel_registerName"], symbols["object_getClass"],
          symbols["class_getMethodImplementation"], symbols["MTLCopyAllDevices"]};
}

}  // namespace

const Framework& Framework::get() { return load_once<load>(); }

Id Framework::class_named(const char* name) const {
  Id found = get_class(name);
  if (found == nullptr) fail(ErrorCode::unavailable, "Metal's framework lacks the class {}", name);
  return found;
}

Owned own(Id object) {
  if (object == nullptr) return nullptr;
  return {object, [](Id owned) {
            const AutoreleasePool pool;
            api().release(owned);
          }};
}

Owned retain(Id object) { return own(api().retain(object)); }

AutoreleasePool::AutoreleasePool() : pool_(api().init(api().alloc(api().pool_class))) {}

AutoreleasePool::~AutoreleasePool() { api().drain(pool_); }

}  // namespace lanewise::metal
