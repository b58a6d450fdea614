#pragma once

#include <memory>
#include <string>
#include <vector>

#include "metal_stand_in/objects.h"

namespace lanewise::stand_in {

struct String final : Object {
  explicit String(std::string initial = "");
  Object* init_with(const char* characters, UInteger encoding);
  const char* utf8() { return text.c_str(); }

  std::string text;
};

struct Error final : Object {
  explicit Error(std::string text);
  Object* description() { return make<String>(reason)->autorelease(); }

  std::string reason;
};

struct Array final : Object {
  explicit Array(std::vector<std::shared_ptr<Object>> initial);
  UInteger count() { return items.size(); }
  Object* at(UInteger index);

  std::vector<std::shared_ptr<Object>> items;
};

}  // namespace lanewise::stand_in
