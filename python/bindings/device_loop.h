#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "bindings/parts.h"

namespace lanewise::python {

/// One run of a `for` statement over a device loop.
struct DeviceLoop {
  /// Starts the body, and gives what the statement's target gets.
  std::function<nb::object()> open;
  /// Ends the body, and tells whether it was still open.
  std::function<bool()> close;
  bool has_begun = false;
};

/// Python's `dsl.Range`. As with Python's own range, each `for` statement over it starts a new
/// loop.
struct LoopRecipe {
  std::function<std::unique_ptr<DeviceLoop>()> start;

  /// `make` gives a `Range` or a `tiles::Loop`, and `to_python` converts what that yields.
  template <class Make, class ToPython>
  static LoopRecipe of(const Make& make, ToPython to_python) {
    struct State {
      explicit State(const Make& maker) : loop(maker()) {}

      decltype(make()) loop;
      std::optional<decltype(make().begin())> position;
    };
    return {[=] {
      const auto state = std::make_shared<State>(make);
      const auto open = [=]() -> nb::object {
        return to_python(*state->position.emplace(state->loop.begin()));
      };
      const auto close = [=] {
        const bool is_open = state->position && *state->position != state->loop.end();
        if (is_open) ++*state->position;
        return is_open;
      };
      return std::make_unique<DeviceLoop>(DeviceLoop{open, close});
    }};
  }
};

}  // namespace lanewise::python
