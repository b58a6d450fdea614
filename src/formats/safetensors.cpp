#include "formats/safetensors.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>

#include <nlohmann/json.hpp>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "formats/foreign_file.h"

namespace lanewise::formats {
namespace {

using Json = nlohmann::json;

constexpr size_t length_bytes = 8;
constexpr uint64_t max_header_bytes = 100'000'000;  // The format's own limit.
constexpr size_t max_safetensors_rank = 64;
constexpr std::string_view metadata_key = "__metadata__";

/// The file has these names in upper case.
const std::vector<StoredType>& types() {
  static const std::vector<StoredType> all = [] {
    std::vector<StoredType> list{{"f8_e4m3"},     {"f8_e5m2"},       {"f8_e8m0"},
                                 {"f8_e4m3fnuz"}, {"f8_e5m2fnuz"},   {"c64", 1, 8},
                                 {"f4", 2, 1},    {"f6_e2m3", 4, 3}, {"f6_e3m2", 4, 3}};
    for (const DType dtype : all_dtypes) list.push_back(StoredType::of(dtype));
    return list;
  }();
  return all;
}

std::string in_upper_case(std::string_view name) {
  std::string upper(name);
  for (char& c : upper) c = static_cast<char>(std::toupper(c));
  return upper;
}

/// Finds what a parse into objects would pass over: a key that stands twice. It also bounds the
/// depth, and so the memory that brackets alone can take.
class Screen final : public Json::json_sax_t {
 public:
  explicit Screen(std::string_view subject) : subject_(subject) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(Json::binary_t& /*value*/) override { return true; }
  bool start_array(size_t count) override { return start_object(count); }
  bool end_array() override { return end_object(); }

  bool start_object(size_t /*count*/) override {
    constexpr size_t max_depth = 32;
    keys_.emplace_back();
    if (keys_.size() > max_depth) fail(ErrorCode::bad_format, "{} is nested too deeply", subject_);
    return true;
  }

  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second) {
      fail(ErrorCode::bad_format, "{} has {} twice", subject_, shown(name));
    }
    return true;
  }

  bool end_object() override {
    keys_.pop_back();
    return true;
  }

  bool parse_error(size_t position, const std::string& token,
                   const Json::exception& /*error*/) override {
    fail(ErrorCode::bad_format, "{} is not JSON in UTF-8: it goes wrong at byte {}, near '{}'",
         subject_, position, excerpt(token));
  }

 private:
  std::string_view subject_;
  std::vector<std::set<std::string>> keys_;
};

Json parse_object(std::string_view text, std::string_view subject) {
  Screen screen(subject);
  Json::sax_parse(text, &screen);
  Json json = Json::parse(text);
  if (!json.is_object()) fail(ErrorCode::bad_format, "{} is not a JSON object", subject);
  return json;
}

std::map<std::string, std::string> strings_of(const Json& object, std::string_view name) {
  const bool has_strings = object.is_object() && std::ranges::all_of(object, &Json::is_string);
  if (!has_strings) fail(ErrorCode::bad_format, "its '{}' must map names to strings", name);
  return object.get<std::map<std::string, std::string>>();
}

Dims counts_of(const Json& entry, const std::string& name, const char* field) {
  const auto list = entry.find(field);
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<uint64_t>() <= INT64_MAX;
  };
  if (list == entry.end() || !list->is_array() || list->size() > max_safetensors_rank ||
      !std::ranges::all_of(*list, is_count)) {
    fail(ErrorCode::bad_format, "the tensor {} needs a '{}' of at most {} whole numbers from 0 up",
         shown(name), field, max_safetensors_rank);
  }
  return list->get<std::vector<int64_t>>();
}

const StoredType& type_of(const Json& entry, const std::string& name) {
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) {
    fail(ErrorCode::bad_format, "the tensor {} has no 'dtype'", shown(name));
  }
  const auto& text = dtype->get_ref<const std::string&>();
  for (const StoredType& type : types()) {
    if (in_upper_case(type.name) == text) return type;
  }
  fail(ErrorCode::unsupported,
       "the tensor {} has the type {}, which this version of Lanewise does not know", shown(name),
       shown(text));
}

Entry read_entry(const std::string& name, const Json& json) {
  const StoredType& type = type_of(json, name);
  const Dims shape = counts_of(json, name, "shape");
  const Dims offsets = counts_of(json, name, "data_offsets");
  if (offsets.size() != 2) {
    fail(ErrorCode::bad_format, "the tensor {} has the offsets {}, but needs two", shown(name),
         offsets);
  }
  Entry entry = make_entry(name, type, shape, offsets[0]);
  if (offsets[1] - offsets[0] != entry.tensor.bytes) {
    fail(ErrorCode::bad_format,
         "the tensor {} is {} {}, which takes {} bytes, but its offsets {} cover {}", shown(name),
         type.name, shape, entry.tensor.bytes, offsets, offsets[1] - offsets[0]);
  }
  return entry;
}

std::string_view header_of(std::string_view file) {
  uint64_t length = 0;
  std::memcpy(&length, file.data(), length_bytes);
  if (length > max_header_bytes) {
    fail(ErrorCode::bad_format, "its header claims {} bytes, and the limit is {}", length,
         max_header_bytes);
  }
  if (length > file.size() - length_bytes) {
    fail(ErrorCode::bad_format,
         "the file is cut short, as by a download that did not finish: its header takes {} bytes, "
         "but only {} are there",
         length, file.size() - length_bytes);
  }
  return file.substr(length_bytes, length);
}

}  // namespace

bool looks_like_safetensors(std::string_view file) {
  return file.size() > length_bytes && file[length_bytes] == '{' && file[length_bytes - 1] == '\0';
}

Listing read_safetensors(std::string_view file) {
  const std::string_view text = header_of(file);
  const Json header = parse_object(text, "its header");
  Listing listing;
  for (const auto& [name, json] : header.items()) {
    if (name != metadata_key) {
      listing.entries.push_back(read_entry(name, json));
    } else if (!json.is_null()) {
      for (auto& [key, value] : strings_of(json, name)) listing.metadata.emplace(key, value);
    }
  }
  place(listing.entries, length_bytes + text.size(), file.size());
  uint64_t unclaimed = file.size() - length_bytes - text.size();
  for (const Entry& entry : listing.entries) unclaimed -= entry.tensor.bytes;
  if (unclaimed > 0) {
    fail(ErrorCode::bad_format, "the file is damaged: {} of its bytes belong to no tensor",
         unclaimed);
  }
  return listing;
}

std::map<std::string, std::string> read_shard_index(std::string_view file) {
  if (file.size() > max_header_bytes) fail(ErrorCode::bad_format, "it is too large for an index");
  const Json index = parse_object(file, "the index");
  const auto map = index.find("weight_map");
  if (map == index.end()) {
    fail(ErrorCode::bad_format,
         "it has no 'weight_map', so it is not the index of a sharded checkpoint");
  }
  return strings_of(*map, "weight_map");
}

std::string safetensors_preamble(const std::vector<StoredTensor>& tensors,
                                 const std::map<std::string, std::string>& metadata) {
  Json header = Json::object();
  if (!metadata.empty()) header[std::string(metadata_key)] = metadata;
  int64_t offset = 0;
  for (const StoredTensor& tensor : tensors) {
    if (tensor.name == metadata_key)
      refuse("safetensors keeps the name {} for itself", tensor.name);
    header[tensor.name] = {{"dtype", in_upper_case(tensor.type)},
                           {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                           {"data_offsets", {offset, offset + tensor.bytes}}};
    offset += tensor.bytes;
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    refuse("the names and the metadata of a safetensors file must be UTF-8");
  }
  text.resize(round_up(std::ssize(text), length_bytes), ' ');
  const uint64_t length = text.size();
  if (length > max_header_bytes) {
    refuse("the header of this safetensors file would take {} bytes, and the limit is {}", length,
           max_header_bytes);
  }
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + text;
}

}  // namespace lanewise::formats
