#include "suite/suite.h"

#include <algorithm>

#include "suite/arange/arange.h"
#include "suite/argmax/argmax.h"
#include "suite/attention/attention.h"
#include "suite/elementwise/elementwise.h"
#include "suite/experts/experts.h"
#include "suite/gather/gather.h"
#include "suite/kv_cache/kv_cache.h"
#include "suite/linear/linear.h"
#include "suite/matmul/matmul.h"
#include "suite/norm/norm.h"
#include "suite/permute/permute.h"
#include "suite/random/random.h"
#include "suite/reduce/reduce.h"
#include "suite/rope/rope.h"
#include "suite/sample/sample.h"
#include "suite/softmax/softmax.h"
#include "suite/sort/sort.h"
#include "suite/topk/topk.h"
#include "suite/weights/weights.h"

namespace lanewise::suite {

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  add_arange_cases(cases);
  add_argmax_cases(cases);
  add_sort_cases(cases);
  add_random_cases(cases);
  add_permute_cases(cases);
  add_elementwise_cases(cases);
  add_concat_cases(cases);
  add_reduce_cases(cases);
  add_scan_cases(cases);
  add_softmax_cases(cases);
  add_norm_cases(cases);
  add_rope_cases(cases);
  add_gather_cases(cases);
  add_kv_cache_cases(cases);
  add_matmul_cases(cases);
  add_weights_cases(cases);
  add_linear_cases(cases);
  add_experts_cases(cases);
  add_attention_cases(cases);
  add_topk_cases(cases);
  add_sample_cases(cases);
  return cases;
}

std::vector<Case> select_cases(const std::vector<Tier>& tiers, std::string_view filter) {
  std::vector<Case> cases = all_cases();
  std::erase_if(cases, [&](const Case& candidate) {
    return std::ranges::count(tiers, candidate.tier) == 0 || !matches(candidate.name(), filter);
  });
  return cases;
}

}  // namespace lanewise::suite
