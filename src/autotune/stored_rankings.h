#pragma once

#include <optional>
#include <string>

#include <lanewise/autotune/autotuner.h>

#include "runtime/disk_cache.h"

namespace lanewise::autotune {

/// Rankings on disk, as `.tuning` files in the kernel cache's folder. After the cache's header, a
/// file has a line for each configuration that was timed, fastest first: its position in the list,
/// its seconds, and for people its name.
class StoredRankings {
 public:
  StoredRankings();

  /// `untimed` put in the stored order, with the stored times. Empty if there is no sound entry.
  std::optional<Ranking> read(const std::string& key, Ranking untimed) const;
  /// Does nothing if the ranking has no times.
  void write(const std::string& key, const Ranking& ranking);

 private:
  runtime::DiskCache disk_;
};

}  // namespace lanewise::autotune
