#include <algorithm>
#include <optional>

#include <lanewise/formats/weight_file.h>

#include "formats/safetensors.h"
#include "fuzz/memory_file.h"
#include "fuzz/reader.h"

namespace lanewise::fuzz {
namespace {

template <class T>
std::string bytes_of(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string text_of(const std::string& text) { return bytes_of<uint64_t>(text.size()) + text; }

std::string key(const std::string& name, uint32_t type, const std::string& value) {
  return text_of(name) + bytes_of(type) + value;
}

std::string list(uint32_t type, uint64_t count, const std::string& items) {
  return bytes_of(type) + bytes_of(count) + items;
}

std::string tensor(const std::string& name, const std::vector<uint64_t>& extents, uint32_t type,
                   uint64_t offset) {
  std::string bytes = text_of(name) + bytes_of<uint32_t>(extents.size());
  for (const uint64_t extent : extents) bytes += bytes_of(extent);
  return bytes + bytes_of(type) + bytes_of(offset);
}

std::string gguf(uint32_t version, const std::vector<std::string>& keys,
                 const std::vector<std::string>& tensors, size_t alignment, size_t data_bytes) {
  std::string file = "GGUF" + bytes_of(version) + bytes_of<uint64_t>(tensors.size()) +
                     bytes_of<uint64_t>(keys.size());
  for (const std::vector<std::string>& section : {keys, tensors}) {
    for (const std::string& item : section) file += item;
  }
  file.resize((file.size() + alignment - 1) / alignment * alignment);
  return file + std::string(data_bytes, '\x11');
}

std::vector<std::string> gguf_seeds() {
  const std::vector<std::string> keys{key("general.alignment", 4, bytes_of<uint32_t>(8)),
                                      key("name", 8, text_of("x")),
                                      key("flag", 7, "\x01"),
                                      key("real", 12, bytes_of(0.5)),
                                      key("split.count", 2, bytes_of<uint16_t>(1)),
                                      key("words", 9, list(8, 2, text_of("a") + text_of(""))),
                                      key("numbers", 9, list(3, 2, "abcd"))};
  return {gguf(3, keys, {tensor("a", {32, 2}, 2, 8), tensor("b", {}, 0, 0)}, 8, 44),
          gguf(2, {}, {tensor("k", {256}, 14, 0), tensor("none", {0, 3}, 30, 0)}, 32, 210)};
}

std::vector<std::string> safetensors_seeds() {
  const auto file = [](const std::string& header, size_t data_bytes) {
    return text_of(header) + std::string(data_bytes, '\x11');
  };
  return {
      file(
          R"({"__metadata__":{"k":"\u00e9"},"b":{"dtype":"BOOL","shape":[2],"data_offsets":[4,6]},)"
          R"("a":{"dtype":"F32","shape":[],"data_offsets":[0,4]}}  )",
          6),
      file(R"({"w":{"dtype":"F8_E4M3","shape":[2,3],"data_offsets":[0,6],"more":[null,1.5]},)"
           R"("e":{"dtype":"F4","shape":[0,2],"data_offsets":[6,6]},"__metadata__":null})",
           6)};
}

std::optional<WeightFile> open(const MemoryFile& file, size_t file_bytes) {
  std::optional<WeightFile> weights;
  is_accepted(file_bytes, [&] { weights.emplace(file.path()); });
  return weights;
}

/// The tensors that have dtypes, and the metadata, survive being written and read again.
void check_round_trip(const WeightFile& weights) {
  std::vector<StoredTensor> plain;
  std::string data;
  for (const StoredTensor& stored : weights.tensors()) {
    if (!stored.dtype) continue;
    plain.push_back(stored);
    data.append(reinterpret_cast<const char*>(weights.bytes(stored.name).data()), stored.bytes);
  }
  std::map<std::string, std::string> metadata;
  for (const auto& [name, value] : weights.metadata())
    metadata[name] = std::get<std::string>(value);
  const std::string written = formats::safetensors_preamble(plain, metadata) + data;
  const std::optional<WeightFile> again = open(MemoryFile::regular(written), written.size());
  require(again && again->tensors().size() == plain.size() &&
              again->metadata().size() == metadata.size(),
          "what is written comes back");
  for (const StoredTensor& stored : plain) {
    const StoredTensor* found = again->find(stored.name);
    require(found != nullptr && found->dtype == stored.dtype && found->shape == stored.shape &&
                std::ranges::equal(again->bytes(stored.name), weights.bytes(stored.name)),
            "each tensor comes back");
  }
}

bool check_weights(std::string_view bytes) {
  const std::optional<WeightFile> weights = open(MemoryFile::regular(bytes), bytes.size());
  if (!weights) return false;
  int64_t total = 0;
  for (const StoredTensor& stored : weights->tensors()) {
    const std::span<const std::byte> data = weights->bytes(stored.name);
    const std::string copy(reinterpret_cast<const char*>(data.data()), data.size());
    require(std::ssize(data) == stored.bytes && bytes.find(copy) != std::string_view::npos,
            "the data comes from the file");
    require(!stored.dtype || stored.shape.product() * size_of(*stored.dtype) == stored.bytes,
            "the data is as large as the shape says");
    total += stored.bytes;
  }
  require(total < std::ssize(bytes), "no byte is loaded twice");
  if (weights->format() == "safetensors") check_round_trip(*weights);
  return true;
}

}  // namespace

Reader gguf_reader() { return {"gguf", gguf_seeds, check_weights}; }
Reader safetensors_reader() { return {"safetensors", safetensors_seeds, check_weights}; }

}  // namespace lanewise::fuzz
