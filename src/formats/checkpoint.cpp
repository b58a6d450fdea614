#include "formats/checkpoint.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "base/fail.h"
#include "base/join.h"
#include "formats/foreign_file.h"
#include "formats/gguf.h"
#include "formats/safetensors.h"

namespace lanewise::formats {
namespace {

namespace fs = std::filesystem;

/// What people take for a file of weights.
constexpr std::array<Signature, 8> signatures{{
    {"PK\x03\x04", "a zip archive, such as PyTorch's .bin or .pt; convert it to safetensors"},
    {"\x80\x02", "a Python pickle, such as PyTorch's old .bin; convert it to safetensors"},
    {"\x93NUMPY", "a .npy file"},
    {"\x89HDF", "an HDF5 file; convert it to safetensors"},
    {"lmgg", "in GGML's format from before GGUF; convert it with llama.cpp"},
    {"fmgg", "in GGML's format from before GGUF; convert it with llama.cpp"},
    {"tjgg", "in GGML's format from before GGUF; convert it with llama.cpp"},
    {{"\0\0\0\0\0\0\0\0\0", 9}, "zeros; the download has probably not finished"},
}};

[[noreturn]] void fail_as_foreign(std::string_view file) {
  constexpr size_t shortest = 10;
  if (file.empty()) fail(ErrorCode::bad_format, "the file is empty");
  const std::string_view start = file.substr(0, sniffed_bytes);
  const std::optional<std::string_view> meaning = identify(start, signatures);
  if (!meaning && file.size() < shortest) {
    fail(ErrorCode::bad_format, "the file is cut short: it has {} bytes", file.size());
  }
  const std::string other = is_text(start) ? "text that starts " + shown(start) : "other data";
  fail(ErrorCode::bad_format, "this is neither safetensors nor GGUF, but {}",
       meaning.value_or(other));
}

/// Calls `read` with the file's contents, and puts the file's name in what it throws.
template <class Read>
auto reading(const MappedFile& file, const Read& read) {
  try {
    return read(file.contents());
  } catch (const Error& error) {
    fail(error.code(), "cannot read {}: {}", file.path().string(), error.what());
  }
}

/// One file of a checkpoint.
struct Part {
  explicit Part(const fs::path& path) : file(path) {
    const bool is_gguf = file.contents().starts_with(gguf_magic);
    format = is_gguf ? "gguf" : "safetensors";
    listing = reading(file, [&](std::string_view contents) {
      if (!is_gguf && !looks_like_safetensors(contents)) fail_as_foreign(contents);
      return is_gguf ? read_gguf(contents) : read_safetensors(contents);
    });
  }

  /// The value of a key that holds a whole number.
  std::optional<int64_t> number(std::string_view key) const {
    const auto found = listing.metadata.find(key);
    if (format != "gguf" || found == listing.metadata.end()) return std::nullopt;
    const auto* value = std::get_if<Scalar>(&found->second);
    if (value == nullptr || value->is_float() || !value->bits_as(u32)) {
      fail(ErrorCode::bad_format, "cannot read {}: the key '{}' is not a count",
           file.path().string(), key);
    }
    return value->bits_as(u32);
  }

  MappedFile file;
  std::string_view format;
  Listing listing;
};

/// A key keeps the value of the first part that has it.
void add(Checkpoint& whole, Part part) {
  whole.format = part.format;
  whole.paths.push_back(part.file.path());
  whole.metadata.merge(part.listing.metadata);
  for (Entry& entry : part.listing.entries) {
    if (!whole.positions.emplace(entry.tensor.name, whole.tensors.size()).second) {
      fail(ErrorCode::bad_format, "cannot read {}: the checkpoint has the tensor {} twice",
           part.file.path().string(), shown(entry.tensor.name));
    }
    const std::string_view data = part.file.contents().substr(entry.offset, entry.tensor.bytes);
    whole.places.push_back({part.file, data, std::move(entry.loaded_shape)});
    whole.tensors.push_back(std::move(entry.tensor));
  }
}

Part open_sibling(const fs::path& path, const fs::path& named_by) {
  std::error_code ignored;
  if (fs::status(path, ignored).type() == fs::file_type::not_found) {
    fail(ErrorCode::io, "cannot read {}: its part {} is missing", named_by.string(),
         shown(path.filename().string()));
  }
  return Part(path);
}

/// `part` counts from 0.
std::string split_suffix(int64_t part, int64_t parts) {
  return fmt::format("-{:05}-of-{:05}.gguf", part + 1, parts);
}

Checkpoint open_split(const Part& named, int64_t parts) {
  const std::string path = named.file.path().string();
  const int64_t own = named.number("split.no").value_or(0);
  const std::string suffix = split_suffix(own, parts);
  if (own >= parts || !path.ends_with(suffix)) {
    fail(ErrorCode::bad_format,
         "cannot read {}: it is part {} of {}, so its name must end in {} for the others to be "
         "found",
         path, own + 1, parts, suffix);
  }
  Checkpoint whole;
  for (int64_t i = 0; i < parts; ++i) {
    const std::string stem = path.substr(0, path.size() - suffix.size());
    Part part = open_sibling(stem + split_suffix(i, parts), path);
    if (part.number("split.no") != i || part.number("split.count") != parts) {
      fail(ErrorCode::bad_format, "cannot read {}: it is not part {} of {}, as its name says",
           part.file.path().string(), i + 1, parts);
    }
    add(whole, std::move(part));
  }
  const int64_t found = std::ssize(whole.tensors);
  if (const int64_t listed = named.number("split.tensors.count").value_or(found); listed != found) {
    fail(ErrorCode::bad_format, "cannot read {}: its parts should hold {} tensors, but hold {}",
         path, listed, found);
  }
  return whole;
}

Checkpoint open_shards(const fs::path& index) {
  const std::map<std::string, std::string> homes =
      reading(MappedFile(index), [](std::string_view contents) {
        if (identify(contents, signatures)) fail_as_foreign(contents);
        return read_shard_index(contents);
      });
  std::set<std::string> shards;
  for (const auto& [tensor, shard] : homes) shards.insert(shard);

  Checkpoint whole{.format = "safetensors"};
  for (const fs::path shard : shards) {
    if (shard.is_absolute() || std::ranges::count(shard, "..") > 0 ||
        shard.native().find('\0') != std::string::npos) {
      fail(ErrorCode::bad_format, "cannot read {}: the shard {} lies outside its folder",
           index.string(), shown(shard.string()));
    }
    add(whole, open_sibling(index.parent_path() / shard, index));
  }
  for (const auto& [tensor, shard] : homes) {
    if (whole.positions.contains(tensor)) continue;
    fail(ErrorCode::bad_format, "cannot read {}: it puts the tensor {} in {}, which lacks it",
         index.string(), shown(tensor), shown(shard));
  }
  return whole;
}

/// Which part a file is, and of how many, if its name is like "model-00002-of-00003.gguf".
std::pair<int, int> part_by_name(const std::string& name) {
  constexpr size_t length = std::string_view("-00002-of-00003").size();
  const std::string stem = fs::path(name).stem();
  if (stem.size() < length) return {1, 1};
  const std::string end = stem.substr(stem.size() - length);
  int part = 0;
  int parts = 0;
  std::from_chars(&end[1], &end[6], part);
  std::from_chars(&end[10], &end[length], parts);
  return end == fmt::format("-{:05}-of-{:05}", part, parts) ? std::pair(part, parts)
                                                            : std::pair(1, 1);
}

fs::path find_in_folder(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    // macOS leaves a hidden twin of each file on foreign disks.
    if (const std::string name = entry.path().filename(); name[0] != '.') names.insert(name);
  }
  if (error) fail(ErrorCode::io, "cannot read {}: {}", folder.string(), error.message());
  for (const char* usual : {"model.safetensors", "model.safetensors.index.json"}) {
    if (names.contains(usual)) return folder / usual;
  }
  for (const std::string_view ending : {".safetensors.index.json", ".safetensors", ".gguf"}) {
    std::vector<std::string> found;
    std::ranges::copy_if(names, std::back_inserter(found), [&](const std::string& name) {
      return name.ends_with(ending) && !(ending == ".gguf" && part_by_name(name).first > 1);
    });
    if (found.empty()) continue;
    if (ending == ".safetensors" && part_by_name(found[0]).second > 1) {
      fail(ErrorCode::io,
           "{} has the shard {}, but lacks the .safetensors.index.json that lists them all",
           folder.string(), found[0]);
    }
    if (found.size() == 1) return folder / found[0];
    fail(ErrorCode::io, "{} has several files of weights and no index, so name one of them: {}",
         folder.string(), join(found, ", "));
  }
  fail(ErrorCode::io,
       "{} holds no .safetensors file, and no .gguf file that is whole or a first part",
       folder.string());
}

}  // namespace

Checkpoint Checkpoint::open(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? find_in_folder(path) : path;
  if (file.extension() == ".json") return open_shards(file);
  Part part(file);
  if (const int64_t parts = part.number("split.count").value_or(1); parts > 1) {
    return open_split(part, parts);
  }
  Checkpoint whole;
  add(whole, std::move(part));
  return whole;
}

}  // namespace lanewise::formats
