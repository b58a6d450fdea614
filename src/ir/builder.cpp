#include "ir/builder.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "ir/fold.h"
#include "ir/tile_shapes.h"
#include "ir/type_check.h"

namespace lanewise::ir {
namespace {

uint64_t hash_of(const Node& node) {
  uint64_t hash = static_cast<uint64_t>(node.op);
  const auto mix = [&](uint64_t value) { hash = (hash ^ value) * 0x9e3779b97f4a7c15 + 1; };
  mix(static_cast<uint64_t>(node.type.dtype));
  mix(node.attributes.bits);
  for (const Id operand : node.operands) mix(operand);
  for (const int pick : node.attributes.picks) mix(pick);
  return hash;
}

bool same_value(const Node& a, const Node& b) {
  return a.op == b.op && a.type == b.type && a.operands == b.operands &&
         a.attributes == b.attributes;
}

}  // namespace

Builder::Builder(Signature signature, std::vector<Origin> origins)
    : function_{.signature = std::move(signature), .origins = std::move(origins)} {
  enter(no_id, 0);
}

int Builder::add_origin(Origin origin) {
  function_.origins.push_back(std::move(origin));
  return static_cast<int>(function_.origins.size()) - 1;
}

void Builder::check_visible(Id id) const {
  if (is_visible(id)) return;
  if (const Node& made = function_[id]; made.shape.is_tile()) {
    reject(fmt::format(
        "the {} tile made at {} is used outside its branch, loop or pipeline stage, where it no "
        "longer exists; use it inside, or assign it to a variable that is declared before",
        to_string(made.shape), function_.place_of(made.origin)));
  }
  reject(fmt::format(
      "a value made at {} is used outside its branch or loop; declare a Var before that region "
      "and assign to it",
      function_.place_of(function_[id].origin)));
}

Id Builder::add(Node node) {
  node.origin = origin_;
  for (const Id operand : node.operands) check_visible(operand);
  check_types(function_, node);
  node.shape = shape_of(function_, node);
  if (node.op == Op::break_if &&
      std::ranges::none_of(open_nodes(), [&](Id id) { return is_loop(function_[id].op); })) {
    reject("break_if is outside any device loop");
  }
  if (info(node.op).effect > Effect::pure) return append(std::move(node));

  // A fold such as x * 0 would lose a tile's shape. Its elements are folded once it is expanded.
  if (!node.shape.is_tile() || !is_elementwise(node.op) || node.op == Op::cast) {
    if (const std::optional<Id> folded = fold(*this, node)) return *folded;
  }
  const uint64_t hash = hash_of(node);
  for (auto [match, end] = by_hash_.equal_range(hash); match != end; ++match) {
    const Id known = match->second;
    if (is_visible(known) && same_value(function_[known], node)) return known;
  }
  const Id id = append(std::move(node));
  by_hash_.emplace(hash, id);
  return id;
}

Id Builder::append(Node node) {
  const Id id = function_.size();
  const bool is_leaf = info(node.op).effect == Effect::leaf;
  function_.nodes.push_back(std::move(node));
  homes_.push_back(is_leaf ? 0 : stack_.back().serial);
  if (!is_leaf) stack_.back().nodes.push_back(id);
  return id;
}

void Builder::enter(Id owner, int which) {
  stack_.push_back({owner, which, static_cast<int>(is_open_.size()), {}});
  is_open_.push_back(true);
}

Id Builder::open(Node node) {
  const Id id = add(std::move(node));
  enter(id, 0);
  if (function_[id].op == Op::range) homes_[id] = stack_.back().serial;  // As its counter does.
  return id;
}

void Builder::open_otherwise(Id when) {
  if (stack_.back().nodes.empty() || stack_.back().nodes.back() != when) {
    reject("otherwise() must follow its when() at once");
  }
  enter(when, 1);
}

void Builder::close() {
  OpenRegion& top = stack_.back();
  is_open_[top.serial] = false;
  function_.nodes[top.owner].regions[top.which] = std::move(top.nodes);
  stack_.pop_back();
}

std::vector<Id> Builder::open_nodes() const {
  std::vector<Id> owners;
  for (size_t i = 1; i < stack_.size(); ++i) owners.push_back(stack_[i].owner);
  return owners;
}

Function Builder::finish() {
  if (stack_.size() != 1) fail(ErrorCode::internal, "a region of the IR was left open");
  function_.body = std::move(stack_.back().nodes);
  return std::move(function_);
}

Id Builder::constant(Type type, uint64_t bits) {
  return add({Op::constant, type, {}, {.bits = bits & all_ones(type.dtype)}});
}

Id Builder::like(Id model, Scalar value) {
  const Type type = type_of(model);
  const std::optional<uint64_t> bits = value.bits_as(type.dtype);
  if (!bits) reject(fmt::format("the number {} does not fit {}", value, type.dtype));
  return constant(type, *bits);
}

Id Builder::leaf(Op op, DType dtype, Attributes attributes) {
  return add({op, {dtype, 1}, {}, std::move(attributes)});
}

Id Builder::apply(Op op, std::vector<Id> operands, Attributes attributes) {
  Type type;
  if (op == Op::select || op == Op::dot4) {
    type = type_of(operands.back());
  } else if (op == Op::ballot || op == Op::match) {
    type = {u32, 1};
  } else if (info(op).typing == Typing::compare) {
    type = type_of(operands[0]).with(boolean);
  } else if (info(op).effect != Effect::statement || op == Op::var) {
    type = type_of(operands[0]);
  }
  return add({op, type, std::move(operands), std::move(attributes)});
}

Id Builder::cast(Id value, DType dtype) {
  return add({Op::cast, type_of(value).with(dtype), {value}});
}

Id Builder::bitcast(Id value, DType dtype) {
  return add({Op::bitcast, {dtype, type_of(value).bytes() / size_of(dtype)}, {value}});
}

Id Builder::pack(std::vector<Id> parts) {
  Type type;
  for (const Id part : parts) type = {type_of(part).dtype, type.width + type_of(part).width};
  return add({Op::pack, type, std::move(parts)});
}

Id Builder::swizzle(Id value, std::vector<int> picks) {
  const Type type{type_of(value).dtype, static_cast<int>(picks.size())};
  return add({Op::swizzle, type, {value}, {.picks = std::move(picks)}});
}

Id Builder::slice(Id value, int first, int count) {
  std::vector<int> picks(count, 0);
  if (type_of(value).width > 1) std::iota(picks.begin(), picks.end(), first);
  return swizzle(value, std::move(picks));
}

}  // namespace lanewise::ir
