#include "autotune/stored_rankings.h"

#include <algorithm>
#include <locale>
#include <sstream>

#include <fmt/format.h>

#include "base/hash.h"

namespace lanewise::autotune {

StoredRankings::StoredRankings()
    : disk_(runtime::DiskCache::default_folder(), runtime::DiskCache::default_max_bytes() / 16,
            {"tuning", 1}) {}

std::optional<Ranking> StoredRankings::read(const std::string& key, Ranking untimed) const {
  std::istringstream lines(disk_.read(digest(key)).value_or(""));
  lines.imbue(std::locale::classic());
  auto next = untimed.trials.begin();
  size_t position = 0;
  double seconds = 0;
  for (std::string name; lines >> position >> seconds && std::getline(lines, name); ++next) {
    const auto trial =
        std::ranges::find(next, untimed.trials.end(), position, &Trial::configuration);
    if (trial == untimed.trials.end() || !trial->skipped.empty()) return std::nullopt;
    trial->seconds = seconds;
    std::rotate(next, trial, trial + 1);
  }
  if (next == untimed.trials.begin()) return std::nullopt;
  untimed.is_from_disk = true;
  return untimed;
}

void StoredRankings::write(const std::string& key, const Ranking& ranking) {
  std::string text;
  for (const Trial& trial : ranking.trials) {
    if (trial.seconds)
      text += fmt::format("{} {} {:?}\n", trial.configuration, *trial.seconds, trial.name);
  }
  if (!text.empty()) disk_.write(digest(key), text);
}

}  // namespace lanewise::autotune
