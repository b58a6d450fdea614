#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Fuzzing the readers of files. A reader has a file here, and a line in `readers`.

namespace lanewise::fuzz {

struct Reader {
  std::string_view name;
  /// Files that load, which the fuzzer starts from.
  std::vector<std::string> (*seeds)();
  /// Reads any bytes, and says whether they loaded. It throws only if the reader is at fault.
  bool (*check)(std::string_view bytes);
};

Reader npy_reader();
Reader gguf_reader();
Reader safetensors_reader();
Reader config_reader();
Reader tokenizer_reader();
Reader template_reader();
Reader reply_reader();
Reader request_reader();

inline std::vector<Reader> readers() {
  return {npy_reader(),       gguf_reader(),     safetensors_reader(), config_reader(),
          tokenizer_reader(), template_reader(), reply_reader(),
#ifdef LANEWISE_SERVER
          request_reader()
#endif
  };
}

/// Throws `std::logic_error` unless the property holds.
void require(bool holds, std::string_view property);

/// Calls `read`, and says whether it took its file of `file_bytes`. It may refuse it only with an
/// `Error` that blames the contents, and may allocate no block out of proportion to the file.
bool is_accepted(size_t file_bytes, const std::function<void()>& read);

}  // namespace lanewise::fuzz
