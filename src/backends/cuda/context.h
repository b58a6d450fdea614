#pragma once

#include <memory>

#include "backends/cuda/driver.h"

namespace lanewise::cuda {

/// A GPU's primary context, which the CUDA runtime and the libraries on it use too.
struct Context {
  const Driver& driver;
  Handle handle = nullptr;

  /// Makes the context current while it lives. A thread that had none keeps this one, which spares
  /// its later calls the switch.
  class Scope {
   public:
    explicit Scope(const Context& context) : driver_(context.driver) {
      driver_.get_context(&previous_);
      if (previous_ != context.handle) driver_.set_context(context.handle);
      if (previous_ == context.handle) previous_ = nullptr;
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (previous_ != nullptr) driver_.set_context(previous_);
    }

   private:
    const Driver& driver_;
    Handle previous_ = nullptr;
  };

  /// Owns one of the context's objects.
  std::shared_ptr<void> own(Handle object, Result (*destroy)(Handle)) const {
    return {object, [context = *this, destroy](Handle owned) {
              const Scope scope(context);
              destroy(owned);
            }};
  }
};

}  // namespace lanewise::cuda
