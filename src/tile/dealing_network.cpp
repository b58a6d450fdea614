#include <lanewise/dsl.h>

#include "base/arithmetic.h"
#include "tile/networks.h"

namespace lanewise::tile::dealing {
namespace {

/// A group's items, where the bits of a position from `window` up name a register, and those
/// around them a thread. A window of 0 is blocked, and one of log2(team) is striped.
class Deal {
 public:
  Deal(SortRegisters& registers, int window)
      : registers_(registers),
        register_bits_(ceil_log2(registers.count())),
        shared_(registers.get(0), (registers.count() + 1) * *Kernel::current().fixed_threads()),
        window_(window) {}

  /// The stages for the bits below `bits`, from the highest down.
  void descend(int bits, bool mirrors) {
    for (; bits > 0; bits = window_, mirrors = false) {
      move_to(std::max(0, bits - register_bits_), mirrors);
      registers_.descend(1 << (bits - window_ - 1));
    }
  }

  /// With `mirrors`, the upper half of the registers comes from the upper run backwards.
  void move_to(int window, bool mirrors) {
    if (window == window_) return;
    // A thread writes where it last read, which no other needs, unless that read was mirrored.
    if (was_mirrored_) synchronise(window_);
    const int count = registers_.count();
    for (int i = 0; i < count; ++i) shared_.store(address(thread_id(), i), registers_.get(i));
    synchronise(std::max(window, window_));

    window_ = window;
    was_mirrored_ = mirrors;
    const Val opposite = thread_id() ^ ((1 << window) - 1);
    std::vector<SortItem> dealt;
    for (int i = 0; i < count; ++i) {
      const bool is_reversed = mirrors && i >= count / 2;
      dealt.push_back(shared_.load(is_reversed ? address(opposite, i ^ (count / 2 - 1))
                                               : address(thread_id(), i)));
    }
    for (int i = 0; i < count; ++i) registers_.set(i, dealt[i]);
  }

 private:
  /// A gap after each thread's worth of positions keeps lanes in different banks, for any window.
  Val address(const Val& thread, int i) const {
    const Val low = thread % (1 << window_);
    const Val of_thread = (thread - low) * registers_.count() + low;
    const int of_register = i << window_;
    return of_thread + (of_thread >> register_bits_) +
           (of_register + (of_register >> register_bits_));
  }

  /// Up to a window of 5, a subgroup keeps the same positions.
  static void synchronise(int window) { window > lane_bits ? barrier() : subgroup_barrier(); }

  SortRegisters& registers_;
  int register_bits_;
  SharedItems shared_;
  int window_;
  bool was_mirrored_ = false;
};

}  // namespace

void merge_runs(SortRegisters& registers, int team) {
  Deal deal(registers, 0);
  for (int threads = 2; threads <= team; threads *= 2) {
    deal.descend(ceil_log2(threads * registers.count()), true);
  }
}

void merge_bitonic(SortRegisters& registers, int team) {
  Deal deal(registers, ceil_log2(team));
  deal.descend(ceil_log2(team * registers.count()), false);
  deal.move_to(ceil_log2(team), false);
}

}  // namespace lanewise::tile::dealing
