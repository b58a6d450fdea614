// What libFuzzer calls. LANEWISE_FUZZ_READER names the reader, and its seeds are put into each
// folder on the command line.

#include <cstdint>
#include <filesystem>
#include <span>

#include "base/environment.h"
#include "base/fail.h"
#include "formats/output_file.h"
#include "fuzz/reader.h"

namespace lanewise::fuzz {
namespace {

Reader chosen_reader() {
  const std::string name = environment("LANEWISE_FUZZ_READER").value_or("npy");
  for (const Reader& reader : readers()) {
    if (reader.name == name) return reader;
  }
  refuse("LANEWISE_FUZZ_READER is '{}', which is not in tests/fuzz/reader.h", name);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::vector<std::string> seeds = chosen_reader().seeds();
  for (const std::filesystem::path folder : std::span(*arguments, *count)) {
    if (!std::filesystem::is_directory(folder)) continue;
    for (size_t i = 0; i < seeds.size(); ++i) {
      write_file(folder / fmt::format("seed-{}", i), seeds[i]);
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Reader reader = chosen_reader();
  reader.check({reinterpret_cast<const char*>(data), size});
  return 0;
}

// NOLINTEND(readability-identifier-naming)

}  // namespace lanewise::fuzz
