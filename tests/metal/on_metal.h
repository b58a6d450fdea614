#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <lanewise/runtime/device.h>

#include "support/metal.h"

namespace lanewise {

/// For tests that need the stand-in. Whatever they change in it is put back, and they fail if they
/// leave an object of it alive.
class OnStandIn : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// A device that no other test has used, and that ends with its last tensor.
  static Device fresh_device(const Target& target = Target::named("metal"));

  stand_in::Controls& controls() const { return *controls_; }
  /// The classes of which more objects are alive than at the start of the test, as "2 MTLBuffer".
  std::vector<std::string> leaks() const;
  /// Lets the test end with the objects that are alive now.
  void forgive_leaks() { before_.live = controls_->live; }
  /// How often the selector has been sent in this test.
  int64_t sent(const std::string& selector) const { return controls_->sent[selector]; }
  /// From now on, each source is compiled with every `from` made `to`.
  void replace_in_sources(const std::string& from, const std::string& to) const;

 private:
  stand_in::Controls* controls_ = load_metal_stand_in();
  stand_in::Controls before_;
};

}  // namespace lanewise
