#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "metal_stand_in/controls.h"

// As much of Objective-C's runtime as a C++ caller sees. It ends the process at a message that the
// receiver lacks, a message to a dead object, and an autorelease without a pool.

namespace lanewise::stand_in {

using UInteger = unsigned long;
using Selector = const std::string*;
using Method = void (*)();
struct Class;

/// Held during each message.
std::recursive_mutex& big_lock();
inline Controls& controls() { return *lanewise_stand_in_controls(); }

/// For what ends a program on a Mac too, or does under Metal's validation layer.
[[noreturn]] void die(const std::string& reason);

class Object {
 public:
  /// With one reference. A null class makes the object a class of classes.
  explicit Object(Class* object_class);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  Class* object_class() const { return class_; }
  Object* init() { return this; }
  Object* retain();
  void release();
  Object* autorelease();

 private:
  Class* class_;
  int references_ = 1;
};

using Methods = std::initializer_list<std::pair<const std::string, Method>>;

/// Defines a class, whose objects also take init, retain and release.
Class* define_class(const char* name, Methods methods, Methods class_methods = {});

/// A reference of the stand-in's own.
template <class T>
std::shared_ptr<T> hold(T* object) {
  if (object == nullptr) return nullptr;
  object->retain();
  return {object, [](T* held) { held->release(); }};
}

/// Dies if the object is dead, or null.
Object* alive(Object* object);

/// An argument, which must be a live `T`.
template <class T>
T* expect(Object* object) {
  T* found = dynamic_cast<T*>(alive(object));
  if (found == nullptr) die("an argument is an object of the wrong class");
  return found;
}

template <auto Member>
struct Bound;

template <class T, class Result, class... Args, Result (T::*Member)(Args...)>
struct Bound<Member> {
  static Result call(Object* self, Selector /*selector*/, Args... args) {
    const std::lock_guard lock(big_lock());
    return (static_cast<T*>(self)->*Member)(args...);
  }
};

/// The method that calls a member function.
template <auto Member>
Method method() {
  return reinterpret_cast<Method>(&Bound<Member>::call);
}

/// The class method that gives a new `T`.
template <class T>
Method allocator() {
  return reinterpret_cast<Method>(+[](Object*, Selector) -> Object* {
    const std::lock_guard lock(big_lock());
    return std::make_unique<T>().release();
  });
}

/// An object for the caller to release.
template <class T, class... Args>
T* make(Args&&... args) {
  return std::make_unique<T>(std::forward<Args>(args)...).release();
}

}  // namespace lanewise::stand_in
