#include "ops/matmul/cases.h"

namespace lanewise::suite {
namespace {

/// x times the transpose of row-major weights [N, K].
MatmulSpec dense_linear(int64_t m, int64_t n, int64_t k, DType dtype = bf16) {
  return {.dtype = dtype,
          .m = m,
          .n = n,
          .k = k,
          .b = {.is_transposed = true},
          .factors = Factors::device_random};
}

MatmulSpec row_major(MatmulSpec spec) {
  spec.b = {};
  return spec;
}

void add_rows_without_bar(const Group& group) {
  group.add(matmul_case(dense_linear(4096, 4096, 4096, f16)));
  MatmulSpec spec = dense_linear(4096, 4096, 4096, f32);
  group.add(matmul_case(spec));
  spec.allow_tf32 = true;
  group.add(matmul_case(spec));

  spec = dense_linear(4096, 4096, 4096);
  spec.bias = Dims{spec.n};
  spec.activation = Activation::gelu_tanh;
  group.add(matmul_case(spec));
  spec = dense_linear(4096, 4096, 4096);
  spec.residual = Residual::separate;
  group.add(matmul_case(spec));

  group.add(matmul_case(row_major(dense_linear(1, 14336, 4096))));
  group.add(matmul_case(dense_linear(2047, 2049, 2051)));
}

void add_gpu_rows(std::vector<Case>& cases) {
  const Group matvec(cases, "matvec", Tier::gpu_speed);
  matvec.quick().add(matmul_case(dense_linear(1, 14336, 4096)));
  matvec.add(matmul_case(dense_linear(1, 4096, 4096)));
  matvec.add(matmul_case(dense_linear(1, 4096, 14336)));
  matvec.add(matmul_case(dense_linear(1, 11008, 4104)));

  const Group matmul(cases, "matmul", Tier::gpu_speed);
  matmul.quick().add(matmul_case(dense_linear(4096, 4096, 4096)));
  matmul.add(matmul_case(dense_linear(8192, 8192, 8192)));
  matmul.add(matmul_case(dense_linear(512, 14336, 4096)));
  matmul.add(matmul_case(row_major(dense_linear(4096, 4096, 4096))));
  matmul.add(matmul_case(dense_linear(4000, 4104, 4040)));
  matmul.add(matmul_case(dense_linear(500, 11008, 4096)));

  const Group few(cases, "linear-few", Tier::gpu_speed);
  for (const auto& [n, k] :
       {std::pair{2048, 2048}, {6144, 4096}, {14336, 4096}, {4096, 14336}, {11008, 5120}}) {
    for (const int64_t m : {2, 8, 24, 64, 128}) few.add(matmul_case(dense_linear(m, n, k)));
  }

  const Group sweep(cases, "matmul-sweep", Tier::gpu_speed);
  for (const int64_t m :
       {1,   2,   3,   4,   8,   13,  16,  32,   48,   64,   100,  128,  200,  256,
        300, 384, 450, 512, 600, 777, 900, 1024, 1100, 1500, 2048, 3000, 4096, 8192}) {
    sweep.add(matmul_case(dense_linear(m, 4096, 4096)));
  }
  add_rows_without_bar(Group(cases, "matmul-more", Tier::gpu_speed));
}

void add_cpu_rows(std::vector<Case>& cases) {
  const Group matmul(cases, "cpu-matmul", Tier::cpu_speed);
  matmul.add(matmul_case(row_major(dense_linear(2048, 2048, 2048, f32))));
  matmul.add(matmul_case(dense_linear(2048, 2048, 2048, f32)));
  matmul.add(matmul_case(row_major(dense_linear(2000, 2051, 1999, f32))));

  const Group more(cases, "cpu-matmul-more", Tier::cpu_speed);
  more.quick().add(matmul_case(dense_linear(512, 1536, 576, f32)));
  more.add(matmul_case(dense_linear(1, 4096, 4096, f32)));
  more.add(matmul_case(dense_linear(16, 4096, 4096, f32)));
  more.add(matmul_case(dense_linear(1, 4096, 4096)));
}

}  // namespace

void add_matmul_speed_rows(std::vector<Case>& cases) {
  add_gpu_rows(cases);
  add_cpu_rows(cases);
}

}  // namespace lanewise::suite
