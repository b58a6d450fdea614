#pragma once

#include <vector>

#include <lanewise/runtime/registry.h>

namespace lanewise::ops {

/// Every dtype but bool, with f32 first.
std::vector<DType> number_dtypes();

void register_arange_kernels(Registry& registry);
void register_argmax_kernels(Registry& registry);
void register_attention_kernels(Registry& registry);
void register_combine_kernels(Registry& registry);
void register_elementwise_kernels(Registry& registry);
void register_gather_kernels(Registry& registry);
void register_grouping_kernels(Registry& registry);
void register_kv_cache_kernels(Registry& registry);
void register_linear_kernels(Registry& registry);
void register_matmul_kernels(Registry& registry);
void register_norm_kernels(Registry& registry);
void register_permute_kernels(Registry& registry);
void register_random_kernels(Registry& registry);
void register_reduce_kernels(Registry& registry);
void register_rope_kernels(Registry& registry);
void register_route_kernels(Registry& registry);
void register_sample_kernels(Registry& registry);
void register_softmax_kernels(Registry& registry);
void register_sort_kernels(Registry& registry);
void register_topk_kernels(Registry& registry);
void register_weights_kernels(Registry& registry);

}  // namespace lanewise::ops
