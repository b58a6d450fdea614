// Calls whose arguments are an object, alone or in an envelope with the tool's name.

#include <utility>

#include <nlohmann/json.hpp>

#include "text/chat/call_bodies.h"
#include "text/chat/loose_json.h"

namespace lanewise::text {
namespace {

class ObjectBody final : public CallBody {
 public:
  explicit ObjectBody(std::string_view quote) : object_(quote) {}

  Step add(char c, std::string& json) override {
    has_begun_ |= c == '{';
    return has_begun_ || is_blank(c) ? object_.add(c, json) : Step::failed;
  }

  void close(std::string& json) override { object_.close(json); }

 private:
  LooseJson object_;
  bool has_begun_ = false;
};

/// The members may come in any order. Arguments that come before the name wait for it.
class EnvelopeBody final : public CallBody {
 public:
  EnvelopeBody(const std::vector<Tool>& tools, bool is_bare) : tools_(tools), is_bare_(is_bare) {}

  Step add(char c, std::string& json) override {
    const Step step = read(c);
    if (tool != nullptr && (step != Step::failed || place_ == Place::arguments))
      json += std::exchange(arguments_, "");
    return step;
  }

  void close(std::string& json) override {
    if (place_ == Place::arguments) reader_.close(json);
  }

 private:
  enum class Place : uint8_t { before_key, key, colon, before_value, value, arguments };

  bool is_at_arguments() const {
    return !has_arguments_ && (key_ == R"("arguments")" || key_ == R"("parameters")");
  }

  Step end() {
    // An answer in JSON may have a tool's name, so a call without markers needs its arguments.
    if (tool == nullptr || (is_bare_ && !has_arguments_)) return Step::failed;
    if (!has_arguments_) arguments_ = "{}";
    return Step::done;
  }

  Step begin_item(Place place, char c) {
    place_ = place;
    reader_ = LooseJson();
    (place == Place::key ? key_ : value_).clear();
    return read(c);
  }

  /// Some models encode the arguments once more, as a string.
  bool take_encoded_arguments() {
    if (value_ == "null") return true;
    if (!value_.starts_with('"')) return false;
    ObjectBody object("");
    Step step = Step::more;
    for (const char c : nlohmann::json::parse(value_).get<std::string>()) {
      if (step == Step::more) {
        step = object.add(c, arguments_);
      } else if (!is_blank(c)) {
        return false;
      }
    }
    has_arguments_ = step == Step::done;
    return has_arguments_ || value_ == R"("")";
  }

  bool take_value() {
    if (is_at_arguments()) return take_encoded_arguments();
    if (key_ != R"("name")" || tool != nullptr) return true;
    tool = find_tool(tools_, nlohmann::json::parse(value_).get<std::string>());
    return tool != nullptr;
  }

  Step read_item(char c) {
    std::string& out = place_ == Place::key ? key_ : place_ == Place::value ? value_ : arguments_;
    const Step step = reader_.add(c, out);
    if (step == Step::more || step == Step::failed) return step;
    const Place ended =
        std::exchange(place_, place_ == Place::key ? Place::colon : Place::before_key);
    if (ended == Place::value && !take_value()) return Step::failed;
    const bool is_foreign = ended == Place::key && !is_at_arguments() && key_ != R"("name")" &&
                            key_ != R"("type")" && key_ != R"("id")";
    if (is_bare_ && is_foreign && (tool == nullptr || !has_arguments_)) return Step::failed;
    return step == Step::done_before ? read(c) : Step::more;
  }

  Step read(char c) {
    if (place_ == Place::key || place_ == Place::value || place_ == Place::arguments)
      return read_item(c);
    if (is_blank(c)) return Step::more;
    if (place_ == Place::colon) {
      place_ = Place::before_value;
      return c == ':' ? Step::more : Step::failed;
    }
    if (place_ == Place::before_key) {
      if (c == '"') return begin_item(Place::key, c);
      return c == '}' ? end() : c == ',' ? Step::more : Step::failed;
    }
    if (key_ == R"("name")" && c != '"') return Step::failed;
    if (!is_at_arguments() || c != '{') return begin_item(Place::value, c);
    has_arguments_ = true;
    return begin_item(Place::arguments, c);
  }

  const std::vector<Tool>& tools_;
  bool is_bare_;
  Place place_ = Place::before_key;
  LooseJson reader_;
  std::string key_;  // These three are JSON.
  std::string value_;
  std::string arguments_;
  bool has_arguments_ = false;
};

}  // namespace

std::unique_ptr<CallBody> object_body(const CallFormat& format, const Tool& tool) {
  auto body = std::make_unique<ObjectBody>(format.quote);
  body->tool = &tool;
  return body;
}

std::unique_ptr<CallBody> envelope_body(const CallFormat& format, const std::vector<Tool>& tools) {
  return std::make_unique<EnvelopeBody>(tools, format.is_bare());
}

}  // namespace lanewise::text
