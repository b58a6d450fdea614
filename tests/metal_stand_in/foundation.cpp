#include "metal_stand_in/foundation.h"

namespace lanewise::stand_in {
namespace {

struct ProcessInfo final : Object {
  struct Version {
    long major, minor, patch;
  };

  ProcessInfo();
  bool is_at_least(Version wanted) {
    return wanted.major <= (controls().quirks.old_system ? 13 : 14) && wanted.minor == 0;
  }
};

Object* shared_process_info(Object* /*receiver*/, Selector /*selector*/) {
  const std::lock_guard lock(big_lock());
  return make<ProcessInfo>()->autorelease();
}

Class* const process_class = define_class(
    "NSProcessInfo", {{"isOperatingSystemAtLeastVersion:", method<&ProcessInfo::is_at_least>()}},
    {{"processInfo", reinterpret_cast<Method>(shared_process_info)}});
Class* const string_class =
    define_class("NSString",
                 {{"initWithCString:encoding:", method<&String::init_with>()},
                  {"UTF8String", method<&String::utf8>()}},
                 {{"alloc", allocator<String>()}});
Class* const error_class =
    define_class("NSError", {{"localizedDescription", method<&Error::description>()}});
Class* const array_class = define_class(
    "NSArray", {{"count", method<&Array::count>()}, {"objectAtIndex:", method<&Array::at>()}});

ProcessInfo::ProcessInfo() : Object(process_class) {}

}  // namespace

String::String(std::string initial) : Object(string_class), text(std::move(initial)) {}

Object* String::init_with(const char* characters, UInteger encoding) {
  if (encoding != 4) die("a string's encoding is not UTF-8");
  text = characters;
  return this;
}

Error::Error(std::string text) : Object(error_class), reason(std::move(text)) {}

Array::Array(std::vector<std::shared_ptr<Object>> initial)
    : Object(array_class), items(std::move(initial)) {}

Object* Array::at(UInteger index) {
  if (index >= items.size()) die("an index is beyond its array");
  return items[index].get();
}

}  // namespace lanewise::stand_in
