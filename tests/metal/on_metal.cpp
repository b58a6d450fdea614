#include "metal/on_metal.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "backends/metal/metal_backend.h"
#include "runtime/device_state.h"

namespace lanewise {

void OnStandIn::SetUp() {
  if (controls_ == nullptr) GTEST_SKIP() << "Metal's stand-in is built only on Linux with clang";
  controls_->sent.clear();
  before_ = *controls_;
}

void OnStandIn::TearDown() {
  if (controls_ == nullptr) return;
  EXPECT_THAT(leaks(), testing::IsEmpty());
  before_.live = controls_->live;
  *controls_ = before_;
}

Device OnStandIn::fresh_device(const Target& target) {
  return Device(std::make_shared<runtime::DeviceState>("metal", metal::open_backend(target)));
}

std::vector<std::string> OnStandIn::leaks() const {
  std::vector<std::string> found;
  for (const auto& [name, count] : controls_->live) {
    const int64_t more = count - (before_.live.contains(name) ? before_.live.at(name) : 0);
    if (more > 0) found.push_back(fmt::format("{} {}", more, name));
  }
  return found;
}

void OnStandIn::replace_in_sources(const std::string& from, const std::string& to) const {
  controls_->edit_source = [from, to](std::string source) {
    for (size_t at = source.find(from); at != std::string::npos;
         at = source.find(from, at + to.size())) {
      source.replace(at, from.size(), to);
    }
    return source;
  };
}

}  // namespace lanewise
