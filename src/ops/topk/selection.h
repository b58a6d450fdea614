#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ops/topk/kernels.h"

// The steps of a select. The entrants are the elements of the group's row that take part, numbered
// by i32 in the order of their indices.

namespace lanewise::ops {

struct Entrants {
  Val start;
  Val stop;
};

/// The winners are the entrants with keys below `least`, and the first `ties` from there to `most`.
struct WinningKeys {
  Val least;
  Val most;
  Val ties;
};

class Selection {
 public:
  struct Entrant {
    Val exists;
    Val index;
    Val number;
    Val key;
  };
  using Place = std::function<void(const Val& place, const Entrant& winner)>;

  /// Declares what both kernels take, and waits for the launch before.
  Selection(Kernel& k, const SelectSpec& spec);

  DType key_type() const { return size_of(spec_.x.dtype) == 8 ? u64 : u32; }
  Val winner_count() const;
  Entrants all() const;

  void tally(const RadixSelect& radix, const Entrants& entrants, const Val& prefix,
             const Val& round) const;
  /// A pair of u32: how many of them are below the ties, and how many tie. It contains barriers.
  Val count(const Entrants& entrants, const WinningKeys& keys) const;
  /// Numbers the winners in the order of their indices. `before` is that pair for all the earlier
  /// entrants. It ends with a barrier.
  void place_winners(const Entrants& entrants, const WinningKeys& keys, const Val& before,
                     const Place& body) const;

  Entrant at_index(const Val& index) const;
  void write(const Val& place, const Entrant& winner) const;

 private:
  Val index_at(const Val& position) const;
  std::vector<Entrant> load(const Val& first, int stride) const;
  void for_each(const Entrants& entrants, const std::function<void(const Entrant&)>& body) const;

  const SelectSpec& spec_;
  View row_;
  View values_;
  View indices_;
  Val largest_;
  std::optional<View> segments_;
  std::vector<Entrant> held_;  // This thread's consecutive entrants, with `holds_all`.
};

}  // namespace lanewise::ops
