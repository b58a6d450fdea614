#include <span>

#include "c_api/handles.h"
#include "c_api/status.h"

using namespace lanewise;
using namespace lanewise::c_api;

lanewise_status lanewise_weight_file_open(const char* path, lanewise_weight_file** file) {
  return guarded([&](const char* call) {
    lanewise_weight_file*& result = cleared(call, "file", file);
    hand_over(result, WeightFile(&required(call, "path", path)));
  });
}

void lanewise_weight_file_release(lanewise_weight_file* file) { release(file); }

size_t lanewise_weight_file_count(const lanewise_weight_file* file) {
  return file != nullptr ? file->value.tensors().size() : 0;
}

lanewise_status lanewise_weight_file_describe(const lanewise_weight_file* file, size_t position,
                                              lanewise_stored_tensor* stored) {
  return guarded([&](const char* call) {
    const std::vector<StoredTensor>& tensors = required(call, "file", file).value.tensors();
    if (position >= tensors.size()) {
      refuse("{}: the position is {}, but there are {} tensors", call, position, tensors.size());
    }
    const StoredTensor& tensor = tensors[position];
    required(call, "stored", stored) = {tensor.name.c_str(), tensor.type.c_str(),
                                        tensor.shape.size(), tensor.shape.begin(),
                                        static_cast<size_t>(tensor.bytes)};
  });
}

lanewise_status lanewise_weight_file_load(const lanewise_weight_file* file,
                                          const lanewise_device* device, const char* name,
                                          lanewise_tensor** tensor) {
  return guarded([&](const char* call) {
    lanewise_tensor*& result = cleared(call, "tensor", tensor);
    const Device& on = required(call, "device", device).value;
    hand_over(result, required(call, "file", file).value.load(on, &required(call, "name", name)));
  });
}

lanewise_status lanewise_commands_pack_weights(lanewise_commands* commands, const char* format,
                                               lanewise_tensor* const* stored, size_t count,
                                               lanewise_packed_weights** weights) {
  return guarded([&](const char* call) {
    lanewise_packed_weights*& result = cleared(call, "weights", weights);
    Commands& list = required(call, "commands", commands).value;
    const WeightFormat named = WeightFormat::named(&required(call, "format", format));
    std::vector<Tensor> parts;
    for (const lanewise_tensor* part : std::span(&required(call, "stored", stored), count)) {
      parts.push_back(required(call, "stored[i]", part).value);
    }
    list.all_or_nothing([&] { hand_over(result, pack_weights(list, named, parts)); });
  });
}

void lanewise_packed_weights_release(lanewise_packed_weights* weights) { release(weights); }
