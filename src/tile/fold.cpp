#include <lanewise/dsl.h>
#include <lanewise/tile/fold.h>

namespace lanewise {

Fold::Fold(Combine combine, DType dtype, SourceLocation where)
    : Fold(identity_of(combine, dtype, where),
           [combine](const Val& a, const Val& b) { return combined(a, b, combine); }) {}

Val Fold::of_vector(const Val& vector) const {
  const int half = vector.width() / 2;
  if (half == 0) return vector;
  return of_vector(
      function_(subvector(vector, 0, half), subvector(vector, half, vector.width() - half)));
}

}  // namespace lanewise
