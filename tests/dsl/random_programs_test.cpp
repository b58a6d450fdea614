// Seeded programs of nested branches, loops, exits and barriers, against a plain interpreter.

#include <algorithm>
#include <deque>
#include <random>

#include "support/kernels.h"

namespace lanewise {
namespace {

// A thread's variables. The first two only ever hold what the whole group agrees on, so that
// barriers may depend on them. The next two start as the subgroup's and the thread's number.
constexpr int variable_count = 6;
constexpr int shared_variables = 2;
constexpr int table_size = 4096;

enum class Kind : uint8_t { assign, exchange, when, range, loop, break_if, return_if };

/// One of a few functions of two variables and a constant.
struct Expression {
  int form, left, right, constant;
};

struct Statement {
  Kind kind;
  int target;
  Expression value;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
};
using Program = std::vector<Statement>;

/// Written once for host numbers and for `Val`s. Results stay below 2^20 and are not negative.
template <class T, class Load>
T compute(const Expression& e, const T& a, const T& b, const Load& load) {
  switch (e.form) {
    case 0: return (a + b) & 0xfffff;
    case 1: return (a + e.constant) & 0xfffff;
    case 2: return (a * 3 + (b ^ e.constant)) & 0xfffff;
    case 3: return a >> (e.constant % 7);
    case 4: return load((a & 1023) + e.constant);
    default: return load(2047 - (a & 1023) + (b >> 5 & 1023));
  }
}

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  /// What may appear in a region. While it is `together`, all the group's threads run it.
  struct Place {
    int depth = 0;
    bool together = true;
    bool in_loop = false;
    bool loop_is_together = false;
    bool may_return_alone = false;
  };

  Program program() {
    Program first = region({}, 6);
    for (Statement& more : region({.together = false, .may_return_alone = true}, 4)) {
      first.push_back(std::move(more));
    }
    return first;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  Expression expression(bool is_shared) {
    const int choices = is_shared ? shared_variables : variable_count;
    return {below(6), below(choices), below(choices), below(64)};
  }

  Program region(const Place& place, int length) {
    Program statements;
    for (int i = 0; i < length; ++i) statements.push_back(statement(place));
    return statements;
  }

  Statement statement(const Place& place) {
    const int roll = below(place.depth < 3 ? 16 : 9);
    const int own_variable = shared_variables + below(variable_count - shared_variables);
    if (roll >= 9) return control(place, roll < 12 ? Kind::when : Kind(3 + roll % 2), own_variable);
    if (roll == 8 && place.together) return {Kind::exchange, own_variable, expression(false)};
    if (roll == 7 && place.together) return {Kind::assign, below(2), expression(true)};
    if (roll >= 5 && place.in_loop && (place.together || !place.loop_is_together)) {
      return {Kind::break_if, 0, expression(place.loop_is_together)};
    }
    if (roll == 4 && (place.may_return_alone || (place.together && place.depth > 0))) {
      return {Kind::return_if, 0, expression(!place.may_return_alone)};
    }
    return {Kind::assign, own_variable, expression(false)};
  }

  Statement control(Place place, Kind kind, int target) {
    place.together = place.together && below(3) != 0;
    ++place.depth;
    if (kind != Kind::when) {
      place.in_loop = true;
      place.loop_is_together = place.together;
    }
    Statement made{kind, target, expression(place.together), region(place, 1 + below(4))};
    if (kind == Kind::when) made.otherwise = region(place, below(3));
    return made;
  }

  std::mt19937 random_;
};

/// Runs a group statement by statement, each for the threads that are still there.
class Interpreter {
 public:
  using Threads = std::vector<int>;

  Interpreter(int group, int threads, const std::vector<int32_t>& table) : table_(table) {
    for (int t = 0; t < threads; ++t) states_.push_back({{group, 5, t / 32, t, table[t], 1}});
  }

  std::vector<int32_t> results(const Program& program) {
    run(program, counting(std::ssize(states_)));
    std::vector<int32_t> all;
    for (const State& state : states_) {
      for (const int value : state.variables) all.push_back(state.returned ? poison : value);
    }
    return all;
  }

 private:
  struct State {
    std::array<int, variable_count> variables;
    bool returned = false;
    bool broke = false;
  };

  int value(const Expression& e, int thread) const {
    const auto& variables = states_[thread].variables;
    return compute(e, variables[e.left], variables[e.right], [&](int i) { return table_.at(i); });
  }

  void run(const Program& program, Threads active) {
    for (const Statement& statement : program) {
      std::erase_if(active, [&](int t) { return states_[t].returned || states_[t].broke; });
      std::vector<int> values(states_.size());
      for (const int t : active) values[t] = value(statement.value, t);
      if (statement.kind == Kind::range || statement.kind == Kind::loop) {
        repeat(statement, active, values);
      } else {
        apply(statement, active, values);
      }
    }
  }

  void apply(const Statement& statement, const Threads& active, const std::vector<int>& values) {
    std::array<Threads, 2> sides;
    for (const int t : active) {
      int& target = states_[t].variables[statement.target];
      if (statement.kind == Kind::assign) target = values[t];
      if (statement.kind == Kind::exchange) target = values[(t + 37) % values.size()];
      if (statement.kind == Kind::break_if) states_[t].broke = values[t] % 3 == 0;
      if (statement.kind == Kind::return_if) states_[t].returned = values[t] % 11 == 3;
      sides.at(values[t] % 2).push_back(t);
    }
    run(statement.body, sides[0]);
    run(statement.otherwise, sides[1]);
  }

  void repeat(const Statement& statement, const Threads& active, const std::vector<int>& values) {
    for (int round = 0; round < 4; ++round) {
      Threads staying;
      for (const int t : active) {
        if (round >= values[t] % 5 || states_[t].broke || states_[t].returned) continue;
        staying.push_back(t);
        states_[t].variables[statement.target] ^= round;
      }
      run(statement.body, staying);
    }
    for (const int t : active) states_[t].broke = false;
  }

  const std::vector<int32_t>& table_;
  std::vector<State> states_;
};

class Tracer {
 public:
  explicit Tracer(Kernel& k) : table_(k.in("table", i32)), passed_(k.shared("passed", i32, {128})) {
    for (const Val& first :
         {group_id(), Val(5), subgroup_id(), thread_id(), table_.load(thread_id()), Val(1)}) {
      variables_.emplace_back(first);
    }
  }

  void trace(const Program& program) {
    for (const Statement& statement : program) trace(statement);
  }

  Val results() const { return pack({variables_.begin(), variables_.end()}); }

 private:
  void trace(const Statement& statement) {
    const Expression& e = statement.value;
    const Val value = compute<Val>(e, variables_[e.left], variables_[e.right],
                                   [&](const Val& i) { return table_.load(i); });
    Var& target = variables_[statement.target];
    switch (statement.kind) {
      case Kind::assign: target = value; return;
      case Kind::exchange:
        passed_.store(thread_id(), value);
        barrier();
        target = passed_.load((thread_id() + 37) % group_size());
        return barrier();
      case Kind::when:
        return when(value % 2 == 0, [&] { trace(statement.body); }).otherwise([&] {
          trace(statement.otherwise);
        });
      case Kind::range:
        for (const Val round : range(value % 5)) {
          target ^= round;
          trace(statement.body);
        }
        return;
      case Kind::loop: return trace_loop(statement, value % 5);
      case Kind::break_if: return break_if(value % 3 == 0);
      case Kind::return_if: return return_if(value % 11 == 3);
    }
  }

  void trace_loop(const Statement& statement, const Val& rounds) {
    Var round = Val(0);
    loop([&] {
      break_if(round == rounds);
      variables_[statement.target] ^= round;
      trace(statement.body);
      round += 1;
    });
  }

  View table_;
  View passed_;
  std::deque<Var> variables_;
};

TEST(RandomPrograms, AgreeWithAnInterpreter) {
  constexpr int groups = 6;
  const std::vector<int32_t> table = random_below(1000, table_size, 4);
  for (uint32_t seed = 0; seed < (is_full_run() ? 300 : 24); ++seed) {
    const Program program = Generator(seed).program();
    const int threads = std::array{64, 75, 1, 20, 32, 100}[seed % 6];
    const auto kernel = [&](Kernel& k) {
      if (threads != 100) k.threads(threads);
      Tracer tracer(k);
      tracer.trace(program);
      k.out("y", i32).store(global_id() * variable_count, tracer.results());
    };
    const Tensor y = poisoned(i32, {groups, threads, variable_count});
    launch(kernel, {groups, threads}, {{"table", upload(table)}, {"y", y}});
    for (int group = 0; group < groups; ++group) {
      ASSERT_EQ(y.at(0, group).to_vector<int32_t>(),
                Interpreter(group, threads, table).results(program))
          << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace lanewise
