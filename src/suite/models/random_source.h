#pragma once

#include <functional>
#include <string>

#include "models/source.h"

namespace lanewise::suite {

/// Generates each requested tensor on the device, with random values of a trained model's
/// magnitude.
class RandomSource : public models::Source {
 public:
  /// Gives a matrix's format from its GGUF name: "bf16", "q4_k", "q6_k", or a format that
  /// `quantize` can write.
  using FormatOf = std::function<std::string(const std::string& name)>;

  explicit RandomSource(FormatOf format_of) : format_of_(std::move(format_of)) {}

  bool is_gguf() const override { return true; }
  /// Only optional tensors, such as a fused QKV, are asked about, and it has none of those.
  bool has(const std::string& /*name*/) const override { return false; }
  models::Stored matrix(const std::string& name, const Dims& shape) override;
  models::Stored vector(const std::string& name, const Dims& shape) override;

 private:
  FormatOf format_of_;
  uint64_t seed_ = 0;
};

}  // namespace lanewise::suite
