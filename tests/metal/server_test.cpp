// The server after its device has failed. Only the stand-in can be made to fail.

#include <filesystem>
#include <future>

#include <gmock/gmock.h>

#include "metal/on_metal.h"
#include "server/service.h"
#include "support/small_model.h"

namespace lanewise::server {
namespace {

using testing::HasSubstr;

class DeadDevice : public OnStandIn {};

HttpResponse completed(HttpResponse response) {
  for (;;) {
    const auto woken = std::make_shared<std::promise<void>>();
    if (response.pending->advance(response, [woken] { woken->set_value(); })) return response;
    woken->get_future().wait();
  }
}

TEST_F(DeadDevice, FailsWaitingRequestsAndTheHealthCheck) {
  const std::filesystem::path folder = testing::TempDir() + "/lanewise-dead-device";
  std::filesystem::create_directories(folder);
  write_small_model(folder);
  Engine engine(Model(folder, {.device = fresh_device(), .context = 16}),
                {.max_sequences = 1, .warm_up = false});
  std::filesystem::remove_all(folder);
  const ServerOptions options{.log = [](const std::string&) {}};
  const Listener listener("127.0.0.1", 0, {});
  Service service(options, listener);
  service.open(engine, "small");
  EXPECT_EQ(service.screen({"GET", "/health"})->status, 200);

  controls().quirks.failing_commands = true;
  const HttpRequest request{"POST", "/v1/completions", {}, R"({"prompt": "a", "n": 3})"};
  const HttpResponse response = completed(service.answer(request));
  EXPECT_EQ(response.status, 503);
  EXPECT_THAT(response.body, HasSubstr("GPU Timeout"));
  for (const HttpRequest& later : {HttpRequest{"GET", "/health"}, request}) {
    EXPECT_EQ(service.screen(later)->status, 503);
    EXPECT_THAT(service.screen(later)->body, HasSubstr("engine_failed"));
  }
  engine.close();
}

}  // namespace
}  // namespace lanewise::server
