#include <lanewise/ops/library.h>

#include "ops/families.h"

namespace lanewise {

std::vector<DType> ops::number_dtypes() {
  return {f32, f16, bf16, f64, i8, i16, i32, i64, u8, u16, u32, u64};
}

Registry library_kernels() {
  Registry registry;
  ops::register_arange_kernels(registry);
  ops::register_argmax_kernels(registry);
  ops::register_attention_kernels(registry);
  ops::register_combine_kernels(registry);
  ops::register_elementwise_kernels(registry);
  ops::register_gather_kernels(registry);
  ops::register_grouping_kernels(registry);
  ops::register_kv_cache_kernels(registry);
  ops::register_linear_kernels(registry);
  ops::register_matmul_kernels(registry);
  ops::register_norm_kernels(registry);
  ops::register_permute_kernels(registry);
  ops::register_random_kernels(registry);
  ops::register_reduce_kernels(registry);
  ops::register_rope_kernels(registry);
  ops::register_route_kernels(registry);
  ops::register_sample_kernels(registry);
  ops::register_softmax_kernels(registry);
  ops::register_sort_kernels(registry);
  ops::register_topk_kernels(registry);
  ops::register_weights_kernels(registry);
  return registry;
}

}  // namespace lanewise
