#pragma once

#include <filesystem>
#include <string>

#include <lanewise/formats/weight_file.h>
#include <lanewise/text/tokenizer.h>

#include "models/settings.h"

namespace lanewise::models {

/// From tokenizer.json, and the chat template beside it.
Tokenizer tokenizer_of_folder(const std::filesystem::path& folder);
Tokenizer tokenizer_of_json(const Setting& file, std::string chat_template);

Tokenizer tokenizer_of_gguf(const WeightFile& file);

}  // namespace lanewise::models
