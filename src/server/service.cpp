#include "server/service.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "server/generation.h"
#include "server/openai/replies.h"
#include "server/page.h"

namespace lanewise::server {
namespace {

/// An endpoint with neither function takes GET.
struct Route {
  bool takes_post() const { return task != nullptr || result != nullptr; }

  std::string_view path;
  Task (*task)(const Field&, const ServedModel&) = nullptr;
  Json (*result)(const Field&, const ServedModel&) = nullptr;
};

constexpr auto routes = std::to_array<Route>({{"/health"},
                                              {"/metrics"},
                                              {"/v1/models"},
                                              {"/v1/chat/completions", chat_task},
                                              {"/v1/completions", completion_task},
                                              {"/v1/responses", response_task},
                                              {"/tokenize", nullptr, tokenize},
                                              {"/detokenize", nullptr, detokenize}});

const Route* route_of(std::string_view path) {
  if (path.starts_with("/v1/models/")) path = "/v1/models";
  const auto* found = std::ranges::find(routes, path, &Route::path);
  return found == routes.end() ? nullptr : found;
}

HttpResponse json_response(const Json& body, int status = 200) {
  return {status, {{"Content-Type", "application/json"}}, json_text(body)};
}

HttpResponse error_response(const ApiError& error) {
  HttpResponse response = json_response(error.json(), error.status);
  if (error.status == 401) response.headers["WWW-Authenticate"] = "Bearer";
  if (error.status == 429 || error.status == 503) response.headers["Retry-After"] = "1";
  return response;
}

}  // namespace

Service::Service(const ServerOptions& options, const Listener& listener)
    : options_(options), listener_(listener), access_(options.access, listener.is_loopback()) {}

void Service::open(const Engine& engine, const std::string& name) {
  const Model& model = engine.model();
  engine_ = engine;
  model_ = {name, model.tokenizer(), model.config(), engine.context(), options_.defaults};
  created_ = unix_time();
  phase_ = Phase::open;
}

void Service::expect_ready() const {
  if (phase_ == Phase::loading) throw ApiError(503, "the model is still loading", "", "loading");
  if (phase_ == Phase::draining)
    throw ApiError(503, "the server is shutting down", "", "shutting_down");
  if (engine_->has_failed())
    throw ApiError(503, "the device has failed; restart the server", "", "engine_failed");
}

void Service::expect_room() const {
  const int64_t waiting = engine_->statistics().waiting;
  if (waiting < options_.max_queue) return;
  throw ApiError(429, fmt::format("the queue is full, with {} completions waiting", waiting), "",
                 "queue_full");
}

std::optional<HttpResponse> Service::screen(const HttpRequest& head) {
  try {
    return route(head);
  } catch (const ApiError& error) {
    return error_response(error);
  }
}

std::optional<HttpResponse> Service::route(const HttpRequest& head) {
  access_.check_site(head);
  if (head.method == "OPTIONS") return HttpResponse{204};
  const bool is_get = head.method == "GET" || head.method == "HEAD";
  if (auto file = is_get ? page_file(head.path) : std::nullopt) return file;
  if (head.path != "/health") access_.check_key(head);
  const Route* found = route_of(head.path);
  if (found == nullptr) {
    const char* hint = route_of("/v1" + head.path) != nullptr ? "; the base URL ends in /v1" : "";
    throw ApiError(404, fmt::format("there is no {:.100}{}", head.path, hint), "", "unknown_url");
  }
  if (found->takes_post() ? head.method != "POST" : !is_get) {
    const char* method = found->takes_post() ? "POST" : "GET";
    HttpResponse response = refusal(405, fmt::format("{} takes only {}", found->path, method));
    response.headers["Allow"] = method;
    return response;
  }
  if (is_get) return get(head.path);
  expect_ready();
  if (found->task != nullptr) expect_room();
  return std::nullopt;
}

HttpResponse Service::get(const std::string& path) {
  if (path == "/metrics") {
    const auto statistics = phase_ == Phase::loading ? EngineStatistics() : engine_->statistics();
    return {.headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
            .body = metrics_.text(statistics, listener_.connections())};
  }
  expect_ready();
  if (path == "/health") return json_response({{"status", "ok"}});
  const Json model{{"id", model_->name},
                   {"object", "model"},
                   {"created", created_},
                   {"owned_by", "lanewise"},
                   {"max_model_len", model_->context}};
  if (path.size() > std::string_view("/v1/models/").size()) return json_response(model);
  return json_response({{"object", "list"}, {"data", Json::array({model})}});
}

HttpResponse Service::answer(const HttpRequest& request) {
  const auto arrival = Generation::Clock::now();
  try {
    const Json body = parse_json("the request's body", request.body);
    if (!body.is_object()) throw ApiError(400, "the request's body must be a JSON object");
    const Route& found = *route_of(request.path);
    if (found.result != nullptr) return json_response(found.result(Field(&body), *model_));
    Task task = found.task(Field(&body), *model_);
    expect_room();
    HttpResponse response{.headers = {{"Content-Type", "application/json"}},
                          .is_stream = task.is_stream};
    // The second header keeps nginx from holding the events back.
    if (task.is_stream)
      response.headers = {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}};
    response.pending =
        std::make_shared<Generation>(*engine_, std::move(task), arrival, metrics_, options_.log);
    return response;
  } catch (...) {
    const ApiError error = ApiError::of_refusal();
    if (error.status == 500) options_.log(fmt::format("a request failed: {}", error.what()));
    return error_response(error);
  }
}

HttpResponse Service::refusal(int status, const std::string& message) {
  return error_response({status, message});
}

void Service::before_sending(const HttpRequest& head, HttpResponse& response) {
  access_.add_cors_headers(head, response);
  response.headers["Cache-Control"] = "no-cache";
  response.headers["X-Content-Type-Options"] = "nosniff";
  const Route* found = route_of(head.path);
  const std::string_view path = found != nullptr ? found->path : "other";
  metrics_.count_response(path, response.status);
  if (options_.logs_requests) options_.log(fmt::format("{} {}", response.status, path));
}

}  // namespace lanewise::server
