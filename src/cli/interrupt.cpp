#include "cli/interrupt.h"

#include <atomic>

namespace lanewise::cli {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler reaches no other
std::atomic<bool> is_interrupted;

}  // namespace

InterruptCatcher::InterruptCatcher() {
  is_interrupted = false;
  struct sigaction action{};
  action.sa_handler = [](int) { is_interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(SIGINT, &action, &before_);
}

InterruptCatcher::~InterruptCatcher() { sigaction(SIGINT, &before_, nullptr); }

bool InterruptCatcher::was_pressed() { return is_interrupted; }

}  // namespace lanewise::cli
