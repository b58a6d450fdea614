#include <chrono>
#include <memory>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/model_options.h"
#include "cli/output.h"
#include "cli/profile_options.h"
#include "cli/progress.h"

namespace lanewise::cli {
namespace {

void score(const Model& model, const std::string& text, int64_t window) {
  Progress progress;
  const auto start = std::chrono::steady_clock::now();
  const Perplexity found =
      perplexity(model, text, {.window = window, .progress = [&](int64_t done, int64_t total) {
                                 progress.show("scoring", done, total);
                               }});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  progress.clear();
  fmt::print("perplexity {:.4f} +/- {:.4f}\n", found.value, found.error);
  remark("scored {} tokens at {:.0f} tokens/s", found.scored_tokens,
         found.scored_tokens / elapsed.count());
}

void run_perplexity(const ModelChoice& choice, const std::string& file,
                    const ProfileOptions& profile) {
  const std::string text = read_text(file);
  const Model model = load_model(choice);
  profile.around([&] { score(model, text, model.context()); });
}

}  // namespace

void add_perplexity_command(CLI::App& app) {
  const auto choice = std::make_shared<ModelChoice>();
  const auto file = std::make_shared<std::string>();
  choice->options.context = PerplexityOptions().window;
  CLI::App& command = *app.add_subcommand("perplexity", "Measure how well a model predicts a text");
  add_model_options(command, *choice);
  command.add_option("FILE", *file, "UTF-8 text, or - for standard input")->required();
  const auto profile = std::make_shared<ProfileOptions>();
  profile->add_to(command);
  command.callback([choice, file, profile] { run_perplexity(*choice, *file, *profile); });
}

}  // namespace lanewise::cli
