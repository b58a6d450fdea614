#pragma once

#include <filesystem>
#include <string>

#include <lanewise/formats/weight_file.h>
#include <lanewise/text/tokenizer.h>

#include "models/settings.h"

namespace lanewise::models {

/// From a tokenizer.json of any name, and the chat template beside it.
Tokenizer tokenizer_of_file(const std::filesystem::path& path);
Tokenizer tokenizer_of_json(const Setting& file, std::string chat_template);

Tokenizer tokenizer_of_gguf(const WeightFile& file);

}  // namespace lanewise::models
