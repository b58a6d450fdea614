#include "c_api/status.h"

#include <exception>
#include <new>
#include <string>

#include <lanewise/base/error.h>

namespace lanewise::c_api {
namespace {

struct LastError {
  std::string kept;
  const char* text = "";
};

LastError& last_error() {
  thread_local LastError error;
  return error;
}

lanewise_status report(lanewise_status status, const char* message) noexcept {
  LastError& error = last_error();
  try {
    error.kept = message;
    error.text = error.kept.c_str();
  } catch (const std::bad_alloc&) {
    error.text = "there is no memory left for the message";
  }
  return status;
}

lanewise_status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return LANEWISE_INVALID_ARGUMENT;
    case ErrorCode::invalid_kernel: return LANEWISE_INVALID_KERNEL;
    case ErrorCode::unsupported: return LANEWISE_UNSUPPORTED;
    case ErrorCode::unavailable: return LANEWISE_UNAVAILABLE;
    case ErrorCode::out_of_memory: return LANEWISE_OUT_OF_MEMORY;
    case ErrorCode::compile_failed: return LANEWISE_COMPILE_FAILED;
    case ErrorCode::device_failed: return LANEWISE_DEVICE_FAILED;
    case ErrorCode::kernel_fault: return LANEWISE_KERNEL_FAULT;
    case ErrorCode::io: return LANEWISE_IO;
    case ErrorCode::bad_format: return LANEWISE_BAD_FORMAT;
    case ErrorCode::internal: break;
  }
  return LANEWISE_INTERNAL;
}

}  // namespace

lanewise_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(status_of(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return report(LANEWISE_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return report(LANEWISE_INTERNAL, error.what());
  } catch (...) {
    return report(LANEWISE_INTERNAL, "an exception of unknown type was thrown");
  }
}

}  // namespace lanewise::c_api

const char* lanewise_last_error() { return lanewise::c_api::last_error().text; }
