#pragma once

#include <cstdint>
#include <set>
#include <string>

#include <lanewise/formats/weight_file.h>

#include "models/stored.h"

namespace lanewise::models {

/// Where a model's tensors come from.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Whether the tensors have the names of GGUF, and not those of transformers.
  virtual bool is_gguf() const = 0;
  virtual bool has(const std::string& name) const = 0;
  /// These throw `bad_format` if the tensor is missing or has another shape.
  virtual Stored matrix(const std::string& name, const Dims& shape) = 0;
  virtual Stored vector(const std::string& name, const Dims& shape) = 0;
};

/// The tensors of a checkpoint. It must outlive the `Stored` values that it returns.
class FileSource : public Source {
 public:
  explicit FileSource(WeightFile file, LoadProgress progress = {});

  bool is_gguf() const override { return file_.format() == "gguf"; }
  bool has(const std::string& name) const override;
  Stored matrix(const std::string& name, const Dims& shape) override;
  Stored vector(const std::string& name, const Dims& shape) override;

  /// Throws `unsupported` if the file has a tensor that was never asked for, unless that is known
  /// to be redundant.
  void expect_all_taken() const;

 private:
  const StoredTensor& take(const std::string& name, const Dims& shape);
  Stored split_mxfp4(const std::string& name, const Dims& shape);
  Tensor load(const Device& device, const std::string& name);

  WeightFile file_;
  LoadProgress progress_;
  std::set<std::string> taken_;
  int64_t loaded_bytes_ = 0;
  int64_t all_bytes_ = 0;
};

/// Appends an axis of 1, since `Stored` holds a vector as a column.
Dims as_column(Dims shape);

}  // namespace lanewise::models
