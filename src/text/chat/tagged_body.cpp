// Calls whose arguments are tags. A value is plain text there, so the tool's schema gives its type.

#include <algorithm>
#include <optional>
#include <utility>

#include <nlohmann/json.hpp>

#include "text/chat/call_bodies.h"
#include "text/chat/loose_json.h"

namespace lanewise::text {
namespace {

std::string_view without_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// The types other than strings of a value that starts so.
ValueTypes types_starting_with(char c) {
  if (c == '[') return value_type::array;
  if (c == '{') return value_type::object;
  if (c == 'n' || c == 'N') return value_type::null;
  if (c == 't' || c == 'T' || c == 'f' || c == 'F') return value_type::boolean;
  return c == '-' || (c >= '0' && c <= '9') ? value_type::integer | value_type::fraction : 0;
}

/// The text as JSON, if it is a value other than a string that the types allow. Where they allow
/// no string, any such value is closer to what the model meant than a string would be.
std::optional<std::string> typed_value(std::string_view text, ValueTypes types) {
  if (text.empty()) return std::nullopt;
  ValueTypes found = types_starting_with(text.front());
  if ((found & value_type::fraction) != 0 && text.find_first_of(".eE") != std::string::npos)
    found = value_type::fraction;
  if ((types & value_type::string) != 0 && (types & found) == 0) return std::nullopt;
  if (found != value_type::array && found != value_type::object) return json_scalar(text);
  // The library takes a NUL for the end of its input.
  if (text.find('\0') != std::string::npos || !nlohmann::json::accept(text)) return std::nullopt;
  return std::string(text);
}

/// One parameter's value, up to and with its closing tag.
class TaggedValue {
 public:
  TaggedValue(const ParameterTags& tags, ValueTypes types)
      : tags_(tags), types_(types), is_trimmed_((types & value_type::text) == 0) {}

  Step add(char c, std::string& json) {
    if (place_ == Place::start && !is_blank(c)) begin(c, json);
    if (place_ == Place::nested) {
      const Step step = nested_.add(c, json);
      if (step == Step::done) place_ = Place::after_nested;
      return step == Step::failed ? step : Step::more;
    }
    if (place_ == Place::after_nested) return closing_.add(c);
    held_ += c;
    if (held_.ends_with(tags_.closing)) {
      held_.resize(held_.size() - tags_.closing.size());
      close(json);
      return Step::done;
    }
    if (place_ == Place::scalar && held_.size() > longest_scalar) begin_string(json);
    if (place_ == Place::string && !is_blank(c)) write_settled(json);
    return Step::more;
  }

  void close(std::string& json) {
    if (place_ == Place::nested || place_ == Place::after_nested) return nested_.close(json);
    if (place_ != Place::string) {
      if (const auto typed = typed_value(without_blanks(held_), types_))
        return void(json += *typed);
      begin_string(json);
    }
    held_.resize(end_of_text(held_.size()));
    append_escaped(json, held_);
    json += '"';
  }

 private:
  /// A value that may be a string or something else is held, as `scalar` or `ambiguous`.
  enum class Place : uint8_t { start, string, scalar, ambiguous, nested, after_nested };

  /// In bytes, with the blanks around it and the closing tag.
  static constexpr size_t longest_scalar = 128;

  void begin(char c, std::string& json) {
    const bool may_be_string = (types_ & value_type::string) != 0;
    if (may_be_string && (types_ & types_starting_with(c)) == 0) return begin_string(json);
    if (c != '[' && c != '{') return void(place_ = Place::scalar);
    place_ = may_be_string ? Place::ambiguous : Place::nested;
    if (place_ == Place::nested) closing_ = MarkupMatch({tags_.closing});
  }

  void begin_string(std::string& json) {
    place_ = Place::string;
    json += '"';
    if (is_trimmed_) {
      held_.erase(held_.begin(), std::ranges::find_if_not(held_, is_blank));
    } else if (tags_.is_padded && held_.starts_with('\n')) {
      held_.erase(0, 1);
    }
  }

  /// Where the string ends if the closing tag is at `end`.
  size_t end_of_text(size_t end) const {
    if (!is_trimmed_) return end - (tags_.is_padded && end > 0 && held_[end - 1] == '\n' ? 1 : 0);
    while (end > 0 && is_blank(held_[end - 1])) --end;
    return end;
  }

  void write_settled(std::string& json) {
    const size_t end = end_of_text(held_.size() - partial_tag(held_, tags_.closing));
    append_escaped(json, std::string_view(held_).substr(0, end));
    held_.erase(0, end);
  }

  const ParameterTags& tags_;
  ValueTypes types_;
  bool is_trimmed_;
  Place place_ = Place::start;
  std::string held_;
  LooseJson nested_;
  MarkupMatch closing_;
};

class TaggedBody final : public CallBody {
 public:
  explicit TaggedBody(const ParameterTags& tags) : tags_(tags) { expect_tag(); }

  Step add(char c, std::string& json) override {
    const Step step = value_ ? value_->add(c, json) : next_.add(c);
    if (step != Step::done) return step;
    if (value_) {
      expect_tag();
      return Step::more;
    }
    const bool is_first = !std::exchange(has_begun_, true);
    if (next_.which() == end) {
      json += is_first ? "{}" : "}";
      return Step::done;
    }
    append_escaped(json += is_first ? "{\"" : ",\"", next_.name());
    json += "\":";
    value_.emplace(tags_, types_of_next());
    return Step::more;
  }

  void close(std::string& json) override {
    if (value_) value_->close(json);
    json += '}';
  }

 private:
  enum Tag : uint8_t { opening, string_opening, end };

  void expect_tag() {
    value_.reset();
    next_ = MarkupMatch({tags_.opening, tags_.string_opening, tags_.end});
  }

  /// What the tag says counts unless the schema rules it out.
  ValueTypes types_of_next() const {
    const ValueTypes types = tool->types_of(next_.name());
    if (tags_.string_opening.empty()) return types;
    if (next_.which() == string_opening)
      return (types & value_type::string) != 0 ? value_type::text : types;
    const ValueTypes others = types & ~value_type::string;
    return others != 0 ? others : types;
  }

  const ParameterTags& tags_;
  MarkupMatch next_;
  std::optional<TaggedValue> value_;
  bool has_begun_ = false;
};

}  // namespace

std::unique_ptr<CallBody> tagged_body(const ParameterTags& tags, const Tool& tool) {
  auto body = std::make_unique<TaggedBody>(tags);
  body->tool = &tool;
  return body;
}

}  // namespace lanewise::text
