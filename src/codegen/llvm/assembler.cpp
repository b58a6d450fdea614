#include "codegen/llvm/assembler.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/join.h"

namespace lanewise::codegen::llvm {

std::string Shape::text() const {
  if (element.empty()) return "void";
  return count == 1 ? std::string(element) : fmt::format("<{} x {}>", count, element);
}

std::string Shape::suffix() const {
  std::string_view name = element;
  if (element == "float") name = "f32";
  if (element == "double") name = "f64";
  if (element == "ptr") name = "p0";
  return count == 1 ? std::string(name) : fmt::format("v{}{}", count, name);
}

std::string_view element_of(DType dtype) {
  if (dtype == boolean) return "i1";
  if (dtype == f32) return "float";
  if (dtype == f64) return "double";
  return name_of(signed_of_size(size_of(dtype)));
}

Value int32_vector(const std::vector<int>& values) {
  const auto element = [](int value) { return fmt::format("i32 {}", value); };
  return {fmt::format("<{}>", join(values, ", ", element)),
          {"i32", static_cast<int>(values.size())}};
}

void Assembler::append(const std::string& line) {
  code_ += "  ";
  code_ += line;
  code_ += '\n';
}

Value Assembler::constant(DType dtype, uint64_t bits, int count) {
  const Shape shape{element_of(dtype), count};
  if (bits == 0) return {"zeroinitializer", shape};
  std::string text = dtype == boolean ? "true" : std::to_string(sign_extend(dtype, bits));
  if (dtype == f32 || dtype == f64) {
    text = fmt::format("bitcast (i{} {} to {})", bits_of(dtype), text, shape.element);
  }
  return repeat({text, {shape.element}}, count);
}

Value Assembler::binary(std::string_view instruction, const Value& a, const Value& b) {
  return assign(a.shape, "{} {}, {}", instruction, a.typed(), b.name);
}

Value Assembler::compare(std::string_view instruction, const Value& a, const Value& b) {
  return assign(a.shape.of("i1"), "{} {}, {}", instruction, a.typed(), b.name);
}

Value Assembler::select(const Value& condition, const Value& a, const Value& b) {
  return assign(a.shape, "select {}, {}, {}", condition.typed(), a.typed(), b.typed());
}

Value Assembler::convert(std::string_view instruction, const Value& value, Shape to) {
  if (value.shape.element == to.element && value.shape.count == to.count) return value;
  return assign(to, "{} {} to {}", instruction, value.typed(), to.text());
}

Value Assembler::call(const std::string& function, Shape result,
                      const std::vector<Value>& arguments) {
  const auto type = [](const Value& value) { return value.shape.text(); };
  declare(fmt::format("declare {} @{}({})", result.text(), function, join(arguments, ", ", type)));
  const std::string text =
      fmt::format("call {} @{}({})", result.text(), function, join(arguments, ", ", &Value::typed));
  if (!result.element.empty()) return assign(result, "{}", text);
  append(text);
  return {};
}

Value Assembler::rearrange(const Value& value, int count, const std::function<int(int)>& pick) {
  if (count == 1) return extract(value, int32(pick(0)));
  const std::string_view element = value.shape.element;
  if (value.shape.count == 1) {
    const Value one =
        assign({}, "insertelement <1 x {0}> poison, {1}, i32 0", element, value.typed());
    return assign({element, count},
                  "shufflevector <1 x {0}> {1}, <1 x {0}> poison, <{2} x i32> zeroinitializer",
                  element, one.name, count);
  }
  std::vector<int> picks(count);
  for (int i = 0; i < count; ++i) picks[i] = pick(i);
  return assign({element, count}, "shufflevector {}, {} poison, {}", value.typed(),
                value.shape.text(), int32_vector(picks).typed());
}

Value Assembler::repeat(const Value& value, int times) {
  if (times == 1) return value;
  const int count = value.shape.count;
  return rearrange(value, count * times, [&](int i) { return i % count; });
}

Value Assembler::concatenate(std::vector<Value> parts) {
  if (parts.size() == 1) return parts[0];
  const auto middle = parts.begin() + static_cast<std::ptrdiff_t>(parts.size() / 2);
  std::array halves{concatenate({parts.begin(), middle}), concatenate({middle, parts.end()})};
  const int first = halves[0].shape.count;
  const int total = first + halves[1].shape.count;
  // The two operands of a shuffle must be vectors of one length.
  const int common = std::max({first, total - first, 2});
  for (Value& half : halves) {
    const int last = half.shape.count - 1;
    if (last + 1 < common) half = rearrange(half, common, [&](int i) { return std::min(i, last); });
  }
  std::vector<int> picks(total);
  for (int i = 0; i < total; ++i) picks[i] = i < first ? i : i - first + common;
  return assign({halves[0].shape.element, total}, "shufflevector {}, {}, {}", halves[0].typed(),
                halves[1].typed(), int32_vector(picks).typed());
}

Value Assembler::extract(const Value& vector, const Value& index) {
  if (vector.shape.count == 1) return vector;
  return assign({vector.shape.element}, "extractelement {}, {}", vector.typed(), index.typed());
}

Value Assembler::any(const Value& mask) {
  if (mask.shape.count == 1) return mask;
  return call("llvm.vector.reduce.or." + mask.shape.suffix(), {"i1"}, {mask});
}

Value Assembler::all(const Value& mask) {
  if (mask.shape.count == 1) return mask;
  return call("llvm.vector.reduce.and." + mask.shape.suffix(), {"i1"}, {mask});
}

Value Assembler::allocate(Shape shape) {
  Value pointer{fmt::format("%{}", new_name("slot")), {"ptr"}};
  frame_ += fmt::format("  {} = alloca {}, align 64\n", pointer.name, shape.text());
  return pointer;
}

Value Assembler::stage(const Value& value) {
  Value slot = allocate(value.shape);
  store(value, slot, 64);
  return slot;
}

Value Assembler::offset(const Value& pointer, std::string_view element, const Value& index) {
  return assign(index.shape.of("ptr"), "getelementptr {}, {}, {}", element, pointer.typed(),
                index.typed());
}

Value Assembler::load(Shape shape, const Value& pointer, int alignment) {
  return assign(shape, "load {}, {}, align {}", shape.text(), pointer.typed(), alignment);
}

void Assembler::store(const Value& value, const Value& pointer, int alignment, bool streaming) {
  statement("store {}, {}, align {}{}", value.typed(), pointer.typed(), alignment,
            streaming ? ", !nontemporal !{i32 1}" : "");
}

void Assembler::start_block(const std::string& label) {
  code_ += label + ":\n";
  block_ = label;
}

void Assembler::branch(const Value& condition, const std::string& if_true,
                       const std::string& if_false) {
  statement("br {}, label %{}, label %{}", condition.typed(), if_true, if_false);
}

void Assembler::leave_if(const Value& condition, const std::string& label) {
  const std::string onward = new_name("onward");
  branch(condition, label, onward);
  start_block(onward);
}

Value Assembler::choose(const Value& condition, const std::function<Value()>& if_true,
                        const std::function<Value()>& if_false) {
  const std::array labels{new_name("then"), new_name("else")};
  const std::string merge = new_name("merge");
  branch(condition, labels[0], labels[1]);
  Shape shape;
  std::vector<std::string> incoming;
  for (size_t i = 0; i < labels.size(); ++i) {
    start_block(labels.at(i));
    const Value value = i == 0 ? if_true() : if_false();
    shape = value.shape;
    incoming.push_back(fmt::format("[{}, %{}]", value.name, block_));
    jump(merge);
  }
  start_block(merge);
  if (shape.element.empty()) return {};
  return assign(shape, "phi {} {}", shape.text(), join(incoming, ", "));
}

void Assembler::run_if(const Value& condition, const std::function<void()>& body) {
  const std::string then = new_name("then");
  const std::string merge = new_name("merge");
  branch(condition, then, merge);
  start_block(then);
  body();
  jump(merge);
  start_block(merge);
}

void Assembler::count(const Value& first, const Value& last,
                      const std::function<void(const Value&)>& body) {
  const Value counter = allocate(first.shape);
  const std::string top = new_name("count");
  store(first, counter, 8);
  jump(top);
  start_block(top);
  const Value now = load(first.shape, counter, 8);
  body(now);
  const Value next = binary("add nsw", now, {"1"});
  store(next, counter, 8);
  leave_if(compare("icmp slt", next, last), top);
}

std::string Assembler::declarations() const { return join(declarations_, "\n") + "\n"; }

}  // namespace lanewise::codegen::llvm
