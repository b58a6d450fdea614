#pragma once

#include <csignal>

namespace lanewise::cli {

/// While it exists, the first Ctrl-C only sets `was_pressed`. A second one ends the program as
/// usual.
class InterruptCatcher {
 public:
  InterruptCatcher();
  InterruptCatcher(const InterruptCatcher&) = delete;
  InterruptCatcher& operator=(const InterruptCatcher&) = delete;
  ~InterruptCatcher();

  /// Since the latest catcher was made.
  static bool was_pressed();

 private:
  struct sigaction before_{};
};

}  // namespace lanewise::cli
