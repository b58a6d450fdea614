#include "text/unicode.h"

#include "base/fail.h"

#if LANEWISE_TEXT

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <utf8proc.h>

namespace lanewise::text {
namespace {

template <class T>
auto owned(T* pointer, void (*release)(T*)) {
  if (pointer == nullptr) throw std::bad_alloc();
  return std::unique_ptr<T, void (*)(T*)>(pointer, release);
}

std::string pcre_message(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// PCRE2's `\s` also takes U+180E, which is no longer white space in Unicode.
std::string with_unicode_spaces(std::string_view pattern) {
  constexpr std::string_view spaces = R"(\p{Z}\t-\r\x{85})";
  std::string written;
  bool is_in_class = false;
  for (size_t at = 0; at < pattern.size();) {
    const std::string_view item = pattern.substr(at, pattern[at] == '\\' ? 2 : 1);
    at += item.size();
    if (item == "[" || item == "]") is_in_class = item == "[";
    if (item == R"(\s)") {
      written += is_in_class ? std::string(spaces) : fmt::format("[{}]", spaces);
    } else {
      written += item == R"(\S)" && !is_in_class ? fmt::format("[^{}]", spaces) : std::string(item);
    }
  }
  return written;
}

/// What a thread needs to match. A tokenizer's patterns may go back over a whole run of letters, so
/// the limit on steps is lifted.
struct Matcher {
  Matcher() { pcre2_set_match_limit(context.get(), UINT32_MAX); }

  decltype(owned<pcre2_match_data>(nullptr, nullptr)) match =
      owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  decltype(owned<pcre2_match_context>(nullptr, nullptr)) context =
      owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
};

}  // namespace

std::string composed(std::string_view text) {
  if (std::ranges::all_of(text, [](uint8_t byte) { return byte < 0x80; })) return std::string(text);
  utf8proc_uint8_t* result = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &result, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const auto owner = owned<void>(result, std::free);
  return {reinterpret_cast<const char*>(result), static_cast<size_t>(size)};
}

Pattern::Pattern(std::string_view source, std::string_view pattern) {
  const std::string written = with_unicode_spaces(pattern);
  int error = 0;
  PCRE2_SIZE place = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(written.data()), written.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &place, nullptr);
  if (code == nullptr)
    fail(ErrorCode::unsupported, "{}: a pattern cannot be used: {}", source, pcre_message(error));
  code_ = owned(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // If this fails, the pattern is interpreted.
}

void Pattern::split(std::string_view text,
                    const std::function<void(std::string_view)>& take) const {
  thread_local const Matcher matcher;
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(matcher.match.get());
  for (size_t done = 0; done < text.size();) {
    const int found = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                  reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), done,
                                  PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, matcher.match.get(),
                                  matcher.context.get());
    if (found == PCRE2_ERROR_NOMATCH) return take(text.substr(done));
    if (found < 0)
      fail(ErrorCode::unsupported, "the text cannot be split: {}", pcre_message(found));
    // `take` may use the matcher too.
    const size_t first = std::max(bounds[0], done);
    const size_t end = std::max(bounds[1], first);
    if (end == done) return take(text.substr(done));
    if (first > done) take(text.substr(done, first - done));
    take(text.substr(first, end - first));
    done = end;
  }
}

}  // namespace lanewise::text

#else

namespace lanewise::text {
namespace {

[[noreturn]] void refuse_text() {
  fail(ErrorCode::unsupported,
       "this build has no tokenizer; build it with PCRE2, utf8proc and -DLANEWISE_TEXT=ON");
}

}  // namespace

std::string composed(std::string_view /*text*/) { refuse_text(); }

Pattern::Pattern(std::string_view /*source*/, std::string_view /*pattern*/) { refuse_text(); }

void Pattern::split(std::string_view /*text*/,
                    const std::function<void(std::string_view)>& /*take*/) const {
  refuse_text();
}

}  // namespace lanewise::text

#endif
