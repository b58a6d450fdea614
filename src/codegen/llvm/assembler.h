#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include <lanewise/base/dtype.h>

#include "base/fail.h"

namespace lanewise::codegen::llvm {

/// An LLVM type: a scalar if `count` is 1, and a vector otherwise.
struct Shape {
  std::string_view element;
  int count = 1;

  std::string text() const;
  /// As in an intrinsic's name.
  std::string suffix() const;
  Shape of(std::string_view other) const { return {other, count}; }
};

/// f16 and bf16 are kept as their bits.
std::string_view element_of(DType dtype);

struct Value {
  std::string name;
  Shape shape;

  /// With its type, as an operand is written.
  std::string typed() const { return shape.text() + " " + name; }
};

inline Value int32(int64_t value) { return {std::to_string(value), {"i32"}}; }
inline Value int64(int64_t value) { return {std::to_string(value), {"i64"}}; }
/// A constant vector of i32.
Value int32_vector(const std::vector<int>& values);

/// Writes the text of one function's body, and what it needs declared beside it.
class Assembler {
 public:
  template <class... Args>
  Value assign(Shape shape, fmt::format_string<Args...> format, Args&&... args) {
    Value result{fmt::format("%{}", new_name("v")), shape};
    append(result.name + " = " +
           fmt::vformat(text_of_format(format), fmt::make_format_args(args...)));
    return result;
  }
  template <class... Args>
  void statement(fmt::format_string<Args...> format, Args&&... args) {
    append(fmt::vformat(text_of_format(format), fmt::make_format_args(args...)));
  }

  /// `count` copies of the constant with these bits.
  Value constant(DType dtype, uint64_t bits, int count = 1);
  Value binary(std::string_view instruction, const Value& a, const Value& b);
  Value compare(std::string_view instruction, const Value& a, const Value& b);
  Value select(const Value& condition, const Value& a, const Value& b);
  /// Nothing is emitted if the type is the same.
  Value convert(std::string_view instruction, const Value& value, Shape to);
  /// Declares the function as well. A result with no element type is void.
  Value call(const std::string& function, Shape result, const std::vector<Value>& arguments);

  /// Element i of the result is element `pick(i)` of the value. Either may be a scalar.
  Value rearrange(const Value& value, int count, const std::function<int(int)>& pick);
  Value repeat(const Value& value, int times);
  Value concatenate(std::vector<Value> parts);
  Value extract(const Value& vector, const Value& index);
  /// Of a vector of bools.
  Value any(const Value& mask);
  Value all(const Value& mask);

  /// Memory in the function's frame, aligned to 64 bytes.
  Value allocate(Shape shape);
  /// A copy of the value in such memory.
  Value stage(const Value& value);
  Value offset(const Value& pointer, std::string_view element, const Value& index);
  Value load(Shape shape, const Value& pointer, int alignment);
  void store(const Value& value, const Value& pointer, int alignment, bool streaming = false);

  std::string new_name(std::string_view stem) { return fmt::format("{}{}", stem, next_number_++); }
  void start_block(const std::string& label);
  void jump(const std::string& label) { statement("br label %{}", label); }
  void branch(const Value& condition, const std::string& if_true, const std::string& if_false);
  /// Goes to `label` if the condition holds, and on otherwise.
  void leave_if(const Value& condition, const std::string& label);
  /// Runs one of two bodies and gives its value, if it has one.
  Value choose(const Value& condition, const std::function<Value()>& if_true,
               const std::function<Value()>& if_false);
  void run_if(const Value& condition, const std::function<void()>& body);
  /// Runs the body for first, first + 1, ... below `last`, which must be above `first`.
  void count(const Value& first, const Value& last, const std::function<void(const Value&)>& body);

  /// Adds a declaration or a definition to the module, once.
  void declare(std::string text) { declarations_.insert(std::move(text)); }
  std::string body() const { return "entry:\n" + frame_ + code_; }
  std::string declarations() const;

 private:
  void append(const std::string& line);

  std::string frame_;
  std::string code_;
  std::string block_ = "entry";
  std::set<std::string> declarations_;
  int next_number_ = 0;
};

}  // namespace lanewise::codegen::llvm
