#include "backends/cuda/driver.h"

#include "base/fail.h"
#include "base/load_once.h"

namespace lanewise::cuda {
namespace {

const char* describe(const Driver& driver, Result result) {
  const char* text = nullptr;
  driver.get_error_string(result, &text);
  return text != nullptr ? text : "an unknown error";
}

Driver load() {
#if defined(__APPLE__)
  fail(ErrorCode::unavailable, "macOS has no CUDA; the cuda device needs Linux and an NVIDIA GPU");
#endif
  const std::optional<SharedLibrary> library = SharedLibrary::open("libcuda.so.1");
  if (!library) {
    fail(ErrorCode::unavailable,
         "there is no NVIDIA driver (libcuda.so.1); the cuda device needs an NVIDIA GPU with "
         "driver 525 or newer");
  }
  Driver driver{*library};
  if (const Result result = driver.init(0); result != 0) {
    fail(ErrorCode::unavailable,
         "the NVIDIA driver did not start: {}; check nvidia-smi and CUDA_VISIBLE_DEVICES",
         describe(driver, result));
  }
  return driver;
}

}  // namespace

const Driver& Driver::get() { return load_once<load>(); }

void Driver::throw_for(Result result, const char* doing) const {
  fail(result == result_out_of_memory ? ErrorCode::out_of_memory : ErrorCode::device_failed,
       "CUDA failed while {}: {} (error {})", doing, describe(*this, result), result);
}

}  // namespace lanewise::cuda
