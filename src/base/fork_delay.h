#pragma once

namespace lanewise {

/// While one of these lives, `fork` on another thread waits. A thread that the library started
/// itself holds one around its work, since the caller of `fork` cannot know of that thread, and the
/// child would find its locks taken for ever.
///
/// The code that it covers must not fork, make another, or call a function of the user's.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

}  // namespace lanewise
