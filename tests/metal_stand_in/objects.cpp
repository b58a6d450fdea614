#include "metal_stand_in/objects.h"

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <unordered_set>
#include <vector>

namespace lanewise::stand_in {

struct Class final : Object {
  Class(Class* meta, std::string class_name, Methods list)
      : Object(meta), name(std::move(class_name)), methods(list) {}

  std::string name;
  std::map<std::string, Method> methods;
};

namespace {

struct World {
  std::recursive_mutex mutex;
  std::set<std::string> selectors;
  std::map<std::string, Class*> classes;
  std::unordered_set<const Object*> objects;
};

/// It outlives all static objects, which may hold tensors.
World& world() {
  static World* const only = make<World>();
  return *only;
}

class AutoreleasePool final : public Object {
 public:
  static inline thread_local AutoreleasePool* innermost = nullptr;
  static Class* const type;

  AutoreleasePool() : Object(type), outer_(std::exchange(innermost, this)) {}

  void add(Object* object) { objects_.push_back(object); }
  void drain() {
    if (innermost != this) die("a pool is drained that is not the thread's innermost");
    for (Object* object : objects_) alive(object)->release();
    innermost = outer_;
    destroy();
  }

 private:
  void destroy() { const std::unique_ptr<Object> self(this); }

  AutoreleasePool* outer_;
  std::vector<Object*> objects_;
};

Class* const AutoreleasePool::type =
    define_class("NSAutoreleasePool", {{"drain", method<&AutoreleasePool::drain>()}},
                 {{"alloc", allocator<AutoreleasePool>()}});

Quirks quirks_of_environment() {
  Quirks quirks;
  const std::map<std::string, bool*> by_name{{"keeps_denormals", &quirks.keeps_denormals},
                                             {"contracts", &quirks.contracts},
                                             {"other_matrix_layout", &quirks.other_matrix_layout},
                                             {"wide_simd_groups", &quirks.wide_simd_groups},
                                             {"small_pipelines", &quirks.small_pipelines},
                                             {"failing_commands", &quirks.failing_commands},
                                             {"intel_gpu", &quirks.intel_gpu},
                                             {"old_system", &quirks.old_system}};
  const char* names = std::getenv("LANEWISE_METAL_QUIRKS");
  std::istringstream list(names != nullptr ? names : "");
  for (std::string name; std::getline(list, name, ',');) {
    if (!by_name.contains(name)) die("there is no quirk " + name);
    *by_name.at(name) = true;
  }
  return quirks;
}

}  // namespace

std::recursive_mutex& big_lock() { return world().mutex; }

void die(const std::string& reason) {
  std::fprintf(stderr, "Metal's stand-in: %s\n", reason.c_str());
  std::abort();
}

Object::Object(Class* object_class) : class_(object_class) {
  world().objects.insert(this);
  if (class_ != nullptr) ++controls().live[class_->name];
}

Object::~Object() {
  world().objects.erase(this);
  --controls().live[class_->name];
}

Object* Object::retain() {
  ++references_;
  return this;
}

void Object::release() {
  if (--references_ == 0) const std::unique_ptr<Object> self(this);
}

Object* Object::autorelease() {
  if (AutoreleasePool::innermost == nullptr) die("a " + class_->name + " is made without a pool");
  AutoreleasePool::innermost->add(this);
  return this;
}

Object* alive(Object* object) {
  if (!world().objects.contains(object)) die("an object is used that is null or has been freed");
  return object;
}

Class* define_class(const char* name, Methods methods, Methods class_methods) {
  Class* meta = make<Class>(nullptr, std::string("class ") + name, class_methods);
  Class* defined = world().classes[name] = make<Class>(meta, name, methods);
  defined->methods.insert({{"init", method<&Object::init>()},
                           {"retain", method<&Object::retain>()},
                           {"release", method<&Object::release>()}});
  return defined;
}

// NOLINTBEGIN(readability-identifier-naming): these are Apple's names.
extern "C" {

Controls* lanewise_stand_in_controls() {
  static Controls* const only = make<Controls>(Controls{quirks_of_environment()});
  return only;
}

Object* objc_getClass(const char* name) {
  return world().classes.contains(name) ? world().classes.at(name) : nullptr;
}

Selector sel_registerName(const char* name) {
  const std::lock_guard lock(big_lock());
  return &*world().selectors.insert(name).first;
}

Object* object_getClass(Object* object) {
  const std::lock_guard lock(big_lock());
  return alive(object)->object_class();
}

Method class_getMethodImplementation(Object* receiver, Selector selector) {
  const std::lock_guard lock(big_lock());
  const Class& found = *expect<Class>(receiver);
  if (!found.methods.contains(*selector)) die(found.name + " does not respond to " + *selector);
  ++controls().sent[*selector];
  return controls().ignored.contains(*selector) ? +[] {} : found.methods.at(*selector);
}
}
// NOLINTEND(readability-identifier-naming)

}  // namespace lanewise::stand_in
