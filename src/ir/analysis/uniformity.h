#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/function.h"

namespace lanewise::ir {

/// The widest set of threads that is sure to agree on a value or a branch.
enum class Agreement : uint8_t { group, subgroup, none };

/// What is known of a value across the active threads.
struct Spread {
  Agreement agreement = Agreement::group;
  /// Set if each lane's value is that of the lane before it plus this much.
  std::optional<int64_t> lane_stride = 0;
  /// How many low bits of lane 0's value are zero, where there is a lane stride.
  int low_zeros = 0;
  /// Whether the stride holds only up to multiples of 2^32, because the value comes from an i32
  /// that may have overflowed between two lanes before it was widened.
  bool may_jump = false;

  bool varies() const { return agreement == Agreement::none; }
  bool operator==(const Spread&) const = default;
};

/// Finds which values and which control flow the threads share. The function's exits must be
/// flat. Races are assumed away: threads that load one address see one value.
class Uniformity {
 public:
  explicit Uniformity(const Function& function);

  const Spread& operator[](Id id) const { return spreads_[id]; }

  /// For a node with regions, which threads take the same path through it.
  Agreement control(Id id) const { return controls_[id]; }

  /// For a write, whether some lanes that can see the variable may skip it.
  bool is_partial_write(Id id) const { return partial_writes_[id]; }

 private:
  void visit(const Region& region);
  void visit_control(Id id);
  void visit_write(Id id);
  Spread spread_of(const Node& node) const;
  Spread spread_of_leaf(const Node& node) const;
  Spread spread_of_integer(const Node& node, Agreement agreement) const;
  Spread settled(Spread spread) const;

  template <class T>
  void update(T& known, const T& found) {
    changed_ = changed_ || known != found;
    known = found;
  }

  const Function& function_;
  std::vector<Spread> spreads_;
  std::vector<Agreement> controls_;
  std::vector<bool> partial_writes_;
  std::vector<size_t> depths_;  // For a variable, the number of regions around it.
  std::vector<Id> around_;
  bool first_visit_ = true;
  bool changed_ = false;
};

}  // namespace lanewise::ir
