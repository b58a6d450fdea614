#pragma once

#include <optional>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <lanewise/engine/engine.h>
#include <lanewise/models/context.h>

// The options that the commands for language models share.

namespace lanewise::cli {

struct ModelChoice {
  std::string source;
  std::string device;
  ModelOptions options;
};

void add_source(CLI::App& command, std::string& source);
/// Adds MODEL, --device, --dtype, --exact-activations and --context.
void add_model_options(CLI::App& command, ModelChoice& choice);
void add_generate_options(CLI::App& command, GenerateOptions& options);
/// Adds --logprobs and --completions, whose results only JSON can hold.
void add_json_options(CLI::App& command, GenerateOptions& options);
/// Adds --json-schema, --regex and --grammar.
void add_constraint_options(CLI::App& command, GenerateOptions& options);
/// Adds --tools and --tool-choice, and returns the first.
CLI::Option* add_tool_options(CLI::App& command, GenerateOptions& options);
/// Adds --chat-template and --chat-template-kwargs.
std::vector<CLI::Option*> add_chat_options(CLI::App& command, std::string& chat_template,
                                           ChatOptions& options);

/// Says on standard error what the model needs, and then loads it.
Model load_model(const ModelChoice& choice);

struct EngineChoice {
  /// Adds --draft and --reproducible.
  void add_to(CLI::App& command);
  /// Adds the options that size a batch, and returns them.
  std::vector<CLI::Option*> add_sizes_to(CLI::App& command);
  /// Loads the draft model, if there is one, beside `model`.
  EngineOptions load(const ModelChoice& choice, const Model& model) const;

  std::optional<std::string> draft;
  EngineOptions options{.warm_up = false};
};

/// A text that is given in the command line or in a file.
struct TextChoice {
  /// Adds -p and -f, and returns them.
  std::vector<CLI::Option*> add_to(CLI::App& command);
  /// Returns the text. Without -p or -f it reads standard input, unless that is a terminal.
  std::string read() const;
  /// Like `read`, but converts a file's CRLF line endings to LF.
  std::string read_as_prompt() const;

  std::optional<std::string> text;
  std::optional<std::string> file;
};

/// All of a text file, or of standard input for "-".
std::string read_text(const std::string& path);

}  // namespace lanewise::cli
