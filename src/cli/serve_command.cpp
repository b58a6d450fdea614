#include <filesystem>
#include <memory>
#include <optional>
#include <sstream>
#include <string>

#include "base/environment.h"
#include "base/fail.h"
#include "cli/commands.h"
#include "cli/model_options.h"
#include "cli/output.h"
#include "cli/parsed_option.h"
#include "server/server.h"

namespace lanewise::cli {
namespace {

struct ServeArguments {
  ModelChoice model;
  EngineChoice engine;
  server::ServerOptions options;
  std::optional<std::string> name;
  std::optional<std::string> key_file;
};

/// A hub name as it is, and the last part of a path, since clients need not learn the rest.
std::string name_of_source(const std::string& source) {
  if (!std::filesystem::exists(source)) return source;
  const auto path = std::filesystem::absolute(source).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename();
}

void add_keys(ServeArguments& arguments) {
  std::vector<std::string>& keys = arguments.options.access.api_keys;
  if (arguments.key_file) {
    const size_t before = keys.size();
    std::istringstream lines(read_text(*arguments.key_file));
    for (std::string line; std::getline(lines >> std::ws, line);)
      keys.push_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
    if (keys.size() == before) refuse("{} has no API key", *arguments.key_file);
  }
  const std::optional<std::string> key = environment("LANEWISE_API_KEY");
  if (key && keys.empty() && !arguments.options.access.allows_no_key) keys.push_back(*key);
}

void serve(ServeArguments arguments) {
  add_keys(arguments);
  arguments.options.log = [](const std::string& line) { remark("{}", line); };
  server::Server server(arguments.options);
  const Model model = load_model(arguments.model);
  // A mistake in the defaults would otherwise fail every request.
  GenerateOptions defaults = arguments.options.defaults;
  if (!defaults.chat.variables.empty())
    model.tokenizer().render_chat({{"user", "Hi"}}, defaults.chat);
  EngineOptions options = arguments.engine.load(arguments.model, model);
  options.warm_up = true;
  Engine engine(model, options);
  defaults.max_tokens = 0;
  engine.submit(std::vector<Token>{0}, defaults).result();

  const std::string name = arguments.name.value_or(name_of_source(arguments.model.source));
  server.serve(engine, name, [&] {
    remark("serving {} at {}, with a context of {} tokens", name, server.url(), engine.context());
  });
}

void add_seconds(CLI::App& command, const std::string& flag, const std::string& help, double least,
                 std::chrono::duration<double>& setting) {
  command
      .add_option_function<double>(
          flag, [&setting](double seconds) { setting = std::chrono::duration<double>(seconds); },
          fmt::format("{} (default: {})", help, setting.count()))
      ->check(CLI::Range(least, 86400.).description(""))
      ->type_name("SECONDS");
}

void add_access_options(CLI::App& command, ServeArguments& arguments) {
  server::AccessOptions& access = arguments.options.access;
  const auto add_repeated = [&](const char* flag, const char* help, const char* type,
                                std::vector<std::string>& values) {
    return command.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
  };
  CLI::Option* key = add_repeated(
      "--api-key", "A key that clients need (default: LANEWISE_API_KEY)", "KEY", access.api_keys);
  CLI::Option* file =
      add_parsed_option(command, "--api-key-file", "A file with a key on each line",
                        [&](const std::string& path) { arguments.key_file = path; });
  command.add_flag("--no-api-key", access.allows_no_key, "Need no key, even beyond loopback")
      ->excludes(key, file->type_name("FILE"));
  add_repeated("--allow-origin", "Let the pages of this origin call, or of all with *", "ORIGIN",
               access.origins);
  add_repeated("--allow-host", "Accept this Host header on loopback, such as a proxy's", "NAME",
               access.hosts);
}

void add_limit_options(CLI::App& command, server::ServerOptions& options) {
  const auto add_limit = [&](const char* flag, const char* help, int64_t& setting) {
    command.add_option(flag, setting, fmt::format("{} (default: {})", help, setting))
        ->check(CLI::Range(int64_t{1}, int64_t{1} << 30).description(""))
        ->type_name("N");
  };
  add_limit("--max-queue", "The most completions that wait", options.max_queue);
  add_limit("--max-connections", "The most open connections", options.limits.connections);
  add_limit("--max-body-bytes", "The largest request", options.limits.body_bytes);
  add_seconds(command, "--timeout", "The wait for a silent client", 0.1, options.limits.timeout);
  add_seconds(command, "--shutdown-timeout", "The wait for running replies after SIGTERM", 0,
              options.shutdown_timeout);
}

}  // namespace

void add_serve_command(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("serve", "Serve OpenAI's API and a chat page over HTTP");
  const auto arguments = std::make_shared<ServeArguments>();
  server::ServerOptions& options = arguments->options;
  add_model_options(command, arguments->model);
  command.add_option("--host", options.host, "The address to listen on (default: 127.0.0.1)")
      ->type_name("ADDRESS");
  command.add_option("--port", options.port, "0 takes any free port (default: 8000)")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("N");
  add_parsed_option(command, "--name", "The model's name in the API",
                    [&name = arguments->name](const std::string& given) { name = given; })
      ->type_name("NAME");
  add_access_options(command, *arguments);
  add_limit_options(command, options);
  command.add_flag("--log-requests", options.logs_requests,
                   "Print each response's status and path");
  arguments->engine.add_to(command);
  arguments->engine.add_sizes_to(command);
  add_chat_options(command, arguments->model.options.chat_template, options.defaults.chat);
  add_generate_options(command, options.defaults);
  command.callback([arguments] { serve(*arguments); });
}

}  // namespace lanewise::cli
