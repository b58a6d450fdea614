#pragma once

#include <optional>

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
  /// Declares what both kernels take, and waits for the launch before.
  Selection(Kernel& k, const SelectSpec& spec);

  DType key_type() const { return size_of(spec_.x.dtype) == 8 ? u64 : u32; }
  Val winner_count() const;
  Entrants all() const;

  void tally(const RadixSelect& radix, const Entrants& entrants, const Val& prefix,
             const Val& round) const;
  /// A pair of u32: how many of them are below the ties, and how many tie. It contains barriers.
  Val count(const Entrants& entrants, const WinningKeys& keys) const;
  /// `before` is that pair for all the earlier entrants.
  void write_winners(const Entrants& entrants, const WinningKeys& keys, const Val& before) const;

 private:
  struct Entrant {
    Val exists;
    Val index;
    Val number;
    Val key;
  };

  Val index_at(const Val& position) const;
  Entrant at(const Val& position) const;
  void for_each(const Entrants& entrants, const std::function<void(const Entrant&)>& body) const;

  const SelectSpec& spec_;
  View row_;
  View values_;
  View indices_;
  Val largest_;
  std::optional<View> segments_;
};

}  // namespace lanewise::ops
