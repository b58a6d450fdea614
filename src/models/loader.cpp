#include "models/loader.h"

#include <fmt/format.h>

namespace lanewise::models {

Loader Loader::body() const {
  Loader body = *this;
  // A checkpoint that `AutoModel` saved without its LM head lacks this prefix.
  if (!is_gguf() && !has("norm.weight")) body.prefix_ += "model.";
  return body;
}

std::vector<Loader> Loader::layers() const {
  std::vector<Loader> layers(config_.layers.size(), body());
  for (size_t i = 0; i < layers.size(); ++i) {
    layers[i].prefix_ += fmt::format("{}.{}.", is_gguf() ? "blk" : "layers", i);
    layers[i].layer_ = i;
  }
  return layers;
}

Stored Loader::matrix(const std::string& name, const Dims& shape) const {
  return source_.matrix(prefix_ + name, shape);
}

Stored Loader::vector(const std::string& name, const Dims& shape) const {
  return source_.vector(prefix_ + name, shape);
}

std::optional<Stored> Loader::bias(const std::string& name, const Dims& shape,
                                   bool required) const {
  const bool is_used = required || (is_gguf() && has(name + ".bias"));
  return is_used ? std::optional(vector(name + ".bias", shape)) : std::nullopt;
}

StoredProjection Loader::projection(const Name& name, const Dims& shape, bool requires_bias) const {
  return {matrix(own(name) + ".weight", shape),
          bias(own(name), shape.without(shape.size() - 1), requires_bias)};
}

RmsNorm Loader::norm(const Name& name) const {
  return {built(vector(own(name) + ".weight", {config_.width})), config_.norm_eps};
}

Tensor Loader::built(const std::optional<Stored>& vector) const {
  return vector ? builder_.vector(*vector) : Tensor();
}

Projection Loader::built(const StoredProjection& projection) const {
  return {builder_.matrix(projection.weights), built(projection.bias)};
}

}  // namespace lanewise::models
