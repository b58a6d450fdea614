#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string_view>

#include <lanewise/formats/weight_file.h>
#include <lanewise/models/config.h>

#include "models/settings.h"

namespace lanewise::models {

/// Reads config.json (`file`) and generation_config.json. If the latter is missing, pass
/// config.json for both. Absent keys get the defaults of transformers.
ModelConfig config_of_folder(const Setting& file, const Setting& generation);

/// Absent keys get the defaults of llama.cpp, or are inferred from which tensors exist.
ModelConfig config_of_gguf(const WeightFile& file);

// An architecture's file reads the keys that many share through the functions below.

/// The defaults for absent keys, where the config classes of transformers differ.
struct FolderDefaults {
  double norm_eps = 1e-6;
  int64_t head_size = 0;          ///< 0 means width / heads.
  RopeOptions rope;               ///< Its base and its scaling.
  std::string_view quant_method;  ///< The one that the architecture loads, if any.
};

/// The sizes and the RoPE of a transformer. It refuses settings that no layer has.
ModelConfig read_transformer(const Setting& file, const FolderDefaults& defaults);

struct WindowDefaults {
  bool is_used = false;
  /// Which layers then slide, unless `layer_types` says.
  std::function<bool(int64_t layer)> is_sliding = [](int64_t) { return true; };
  int64_t size = 4096;
};

/// Whether `use_sliding_window` is set, and the window is not null.
bool uses_sliding_window(const Setting& file);
void read_windows(const Setting& file, const WindowDefaults& defaults, ModelConfig& config);
void read_expert_counts(const Setting& file, ModelConfig& config);

struct GgufKeys {
  const WeightFile& file;
  Setting keys;  ///< Those that start with the architecture's name.

  bool has_tensor(size_t layer, std::string_view name) const;
  /// Refuses any key that is set but was not read.
  void expect_all_read() const;
};

struct GgufDefaults {
  bool interleaved_rope = false;  ///< The order in which the converter leaves the Q and K rows.
  bool yarn_truncates = true;
};

ModelConfig read_transformer(const GgufKeys& gguf, const GgufDefaults& defaults);
void read_expert_sizes(const GgufKeys& gguf, ModelConfig& config);

// These two fill in the generation settings, and refuse any that Lanewise would have to ignore.
void read_generation_config(const Setting& file, const Setting& generation, ModelConfig& config);
void read_gguf_generation(const WeightFile& file, ModelConfig& config);

/// YaRN's attention factor (mscale), which multiplies cos and sin for a context `factor` times as
/// long.
inline double yarn_growth(double factor, double strength = 1) {
  return 1 + 0.1 * strength * std::log(std::max(factor, 1.0));
}

inline constexpr int64_t most_layers = 4096;

}  // namespace lanewise::models
