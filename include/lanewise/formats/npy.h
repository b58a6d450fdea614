#pragma once

#include <filesystem>

#include <lanewise/runtime/host_array.h>

// NumPy's .npy files, for every dtype. NumPy itself has no bf16: it is stored as two raw bytes,
// '<V2', which is what the ml_dtypes package saves.

namespace [[gnu::visibility("default")]] lanewise {

/// Reads format versions 1 to 3, in C or Fortran order and either byte order, from a file or a
/// pipe. Memory is allocated only for data that is there.
///
/// Throws `io` if the file cannot be read, `bad_format` if it is damaged or is something else, and
/// `unsupported` if its elements have no dtype here. The message names the file and the cause.
HostArray read_npy(const std::filesystem::path& path);

/// Writes the bytes that `numpy.save` would. An existing file is replaced whole or not at all, and
/// keeps its permissions. Throws `io`.
void write_npy(const std::filesystem::path& path, const HostArray& array);

}  // namespace lanewise
