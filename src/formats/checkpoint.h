#pragma once

#include <filesystem>
#include <map>
#include <string_view>
#include <vector>

#include "formats/listing.h"
#include "formats/mapped_file.h"

namespace lanewise::formats {

/// The files that a path stands for, and what is in them.
struct [[gnu::visibility("hidden")]] Checkpoint {
  /// Where a tensor lies.
  struct Place {
    MappedFile file;
    std::string_view data;
    Dims loaded_shape;
  };

  /// See `WeightFile`.
  static Checkpoint open(const std::filesystem::path& path);

  std::string_view format;
  std::vector<std::filesystem::path> paths;
  Metadata metadata;
  std::vector<StoredTensor> tensors;
  std::vector<Place> places;                             ///< One for each tensor.
  std::map<std::string, size_t, std::less<>> positions;  ///< In those two, by name.
};

}  // namespace lanewise::formats
