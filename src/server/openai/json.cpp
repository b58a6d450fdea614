#include "server/openai/json.h"

#include <unordered_map>
#include <utility>
#include <vector>

#include "base/json_error.h"
#include "server/openai/api_error.h"

namespace lanewise::server {
namespace {

/// Builds the tree within the limits. The library's own builder has none, and searches an object's
/// keys for each one that it adds.
class TreeBuilder final : public Json::json_sax_t {
 public:
  explicit TreeBuilder(std::string_view what) : what_(what) {}

  Json take() { return std::move(open_[0].values.at(0)); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool key(std::string& name) override {
    open_.back().keys.push_back(std::move(name));
    return true;
  }

  bool start_object(size_t /*size*/) override { return open(); }
  bool start_array(size_t /*size*/) override { return open(); }
  bool end_array() override { return add(close().values); }

  bool end_object() override {
    Container members = close();
    Json::object_t object;
    object.reserve(members.keys.size());
    std::unordered_map<std::string_view, Json*> places;
    for (size_t i = 0; i < members.keys.size(); ++i) {
      Json*& place = places[members.keys[i]];
      if (place == nullptr) place = &object.emplace_back(members.keys[i], nullptr).second;
      *place = std::move(members.values[i]);
    }
    return add(std::move(object));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    throw ApiError(
        400, fmt::format("{} is not JSON: {}", what_, json_error_reason(error).substr(0, 300)));
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  bool add(Json value) {
    if (++count_ > most_json_values)
      throw ApiError(400, fmt::format("{} has more than {} values", what_, most_json_values));
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (open_.size() > deepest_json)
      throw ApiError(400, fmt::format("{} nests more than {} levels deep", what_, deepest_json));
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  std::string_view what_;
  std::vector<Container> open_ = std::vector<Container>(1);
  size_t count_ = 0;
};

}  // namespace

Json parse_json(std::string_view what, std::string_view text) {
  TreeBuilder builder(what);
  Json::sax_parse(text, &builder);
  return builder.take();
}

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lanewise::server
