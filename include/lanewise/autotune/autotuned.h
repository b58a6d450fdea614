#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lanewise/autotune/autotuner.h>
#include <lanewise/dsl/kernel.h>

namespace [[gnu::visibility("default")]] lanewise {

/// A kernel function with several specs, of which each launch takes the fastest. `Autotuner` says
/// how that is found. Keep the object, because it holds the kernels and what it has learnt.
///
/// Reports call a spec by its member `std::string name() const` if it has one, and otherwise by its
/// position.
template <std::equality_comparable Spec>
class Autotuned {
 public:
  /// The launch shape of a spec, for the arguments at hand.
  using ShapeOf = std::function<LaunchShape(const Spec&)>;
  using Arguments = std::initializer_list<Argument>;

  Autotuned(std::string_view name, void (*function)(Kernel&, const Spec&), std::vector<Spec> specs,
            AutotuneOptions options = {})
      : specs_(std::move(specs)), tuner_(configurations(name, function), std::move(options)) {}

  /// Records a launch with the fastest spec, and returns that spec. See `Autotuner::launch`.
  const Spec& launch(Commands& commands, const ShapeOf& shape_of, Arguments arguments) const {
    return specs_[tuner_.launch(commands, by_position(shape_of), arguments)];
  }

  /// Tunes ahead of a launch. See `Autotuner::tune`.
  Ranking tune(const Device& device, const ShapeOf& shape_of, Arguments arguments) const {
    return tuner_.tune(device, by_position(shape_of), arguments);
  }

  const std::vector<Spec>& specs() const { return specs_; }

 private:
  std::vector<Configuration> configurations(std::string_view name,
                                            void (*function)(Kernel&, const Spec&)) const {
    std::vector<Configuration> all;
    for (const Spec& spec : specs_) {
      all.push_back({"spec " + std::to_string(all.size()), define_kernel(name, function, spec)});
      if constexpr (requires { std::string(spec.name()); }) all.back().name = spec.name();
    }
    return all;
  }

  Autotuner::ShapeOf by_position(const ShapeOf& shape_of) const {
    return [this, &shape_of](size_t position) { return shape_of(specs_[position]); };
  }

  std::vector<Spec> specs_;
  Autotuner tuner_;
};

}  // namespace lanewise
