#include <array>
#include <string>

#include "base/fail.h"
#include "models/arch/architecture.h"

namespace lanewise::models {

extern const Architecture llama, qwen2, qwen3, qwen3_moe, gpt_oss;

namespace {

constexpr std::array architectures{&llama, &qwen2, &qwen3, &qwen3_moe, &gpt_oss};

const Architecture& architecture_in(const Setting& setting, std::string_view Architecture::* name) {
  std::string known;
  for (const Architecture* architecture : architectures) {
    if (architecture->*name == setting.text()) return *architecture;
    if (!known.empty()) known += architecture == architectures.back() ? " and " : ", ";
    known += architecture->*name;
  }
  setting.refuse(known);
}

}  // namespace

const Architecture& architecture_named(std::string_view name) {
  for (const Architecture* architecture : architectures) {
    if (architecture->name == name) return *architecture;
  }
  fail(ErrorCode::unsupported, "there is no architecture '{}'", name);
}

ModelConfig config_of_folder(const Setting& file, const Setting& generation) {
  const Architecture& architecture = architecture_in(file["model_type"], &Architecture::name);
  ModelConfig config = architecture.read_folder(file);
  config.architecture = architecture.name;
  read_generation_config(file, generation, config);
  return config;
}

ModelConfig config_of_gguf(const WeightFile& file) {
  const Setting name = Setting::of_gguf(file, "general.")["architecture"];
  const Architecture& architecture = architecture_in(name, &Architecture::gguf_name);
  const GgufKeys gguf{file, Setting::of_gguf(file, std::string(name.text()) + ".")};
  ModelConfig config = architecture.read_gguf(gguf);
  config.architecture = architecture.name;
  gguf.expect_all_read();
  read_gguf_generation(file, config);
  return config;
}

}  // namespace lanewise::models
