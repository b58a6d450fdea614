#pragma once

#include <filesystem>

namespace lanewise {

/// Fills a folder with a Qwen2 of two layers and random weights. Its tokens are the bytes of the
/// letters and the space, then ChatML's two, and then some without a text.
void write_small_model(const std::filesystem::path& folder);

inline constexpr int small_vocabulary = 40;

}  // namespace lanewise
