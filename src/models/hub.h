#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace lanewise::models {

enum class Wanted : uint8_t { model, tokenizer };

/// The folder or the file that a source stands for, as model.h describes it. Throws `io`.
std::filesystem::path locate(const std::string& source, Wanted wanted);

}  // namespace lanewise::models
