#include "formats/foreign_file.h"

#include <algorithm>
#include <array>

namespace lanewise {
namespace {

constexpr std::array<Signature, 4> downloads{{
    {"\x1f\x8b", "compressed with gzip; unpack it first"},
    {"version https://git-lfs", "a Git LFS pointer; fetch the data with 'git lfs pull'"},
    {"<!", "a web page; the download has probably failed"},
    {"<html", "a web page; the download has probably failed"},
}};

}  // namespace

std::optional<std::string_view> identify(std::string_view start, std::span<const Signature> own) {
  for (const std::span<const Signature> list : {own, std::span<const Signature>(downloads)}) {
    for (const Signature& signature : list) {
      if (start.starts_with(signature.start)) return signature.meaning;
    }
  }
  return std::nullopt;
}

bool is_text(std::string_view start) {
  return std::ranges::all_of(
      start, [](unsigned char c) { return c >= ' ' || c == '\t' || c == '\n' || c == '\r'; });
}

std::string excerpt(std::string_view text, size_t most) {
  std::string shown(text.substr(0, most));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

}  // namespace lanewise
