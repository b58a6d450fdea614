#include "dsl/extensions.h"

#include "support/numbers.h"

namespace lanewise {

Device device_with(MatrixAtom atom) {
  if (Device::open_default().target().matrix_atom == atom) return Device::open_default();
  return Device::open(atom == MatrixAtom::m8n8 ? "check:metal" : "check:sm_80");
}

Device device_with(bool Target::* feature) {
  const bool has_it = Device::open_default().target().*feature;
  return has_it ? Device::open_default() : Device::open("check:sm_90a");
}

IntegerMatrix::IntegerMatrix(int row_count, int column_count, uint32_t seed)
    : rows(row_count), columns(column_count) {
  for (const int32_t number : random_below(9, int64_t{rows} * columns, seed))
    values.push_back(number - 4);
}

Tensor upload_matrix(const Device& device, DType dtype, int rows, int columns,
                     const std::function<double(int, int)>& element) {
  std::vector<Bits> bits;
  for (int i = 0; i < rows * columns; ++i)
    bits.push_back(nearest(dtype, element(i / columns, i % columns)));
  return upload_bits(dtype, bits, device).reshaped({rows, columns});
}

Tensor upload_matrix(const Device& device, DType dtype, const IntegerMatrix& numbers,
                     bool transposed) {
  return upload_matrix(device, dtype, transposed ? numbers.columns : numbers.rows,
                       transposed ? numbers.rows : numbers.columns, [&](int i, int j) {
                         return transposed ? numbers.at(j, i) : numbers.at(i, j);
                       });
}

std::vector<float> product_of(const IntegerMatrix& a, const IntegerMatrix& b) {
  std::vector<float> product;
  for (int i = 0; i < a.rows * b.rows; ++i) {
    double sum = 0;
    for (int depth = 0; depth < a.columns; ++depth)
      sum += a.at(i / b.rows, depth) * b.at(i % b.rows, depth);
    product.push_back(static_cast<float>(sum));
  }
  return product;
}

Val swizzled(const Val& index, DType dtype, int row_bytes) {
  const Val offset = index * size_of(dtype);
  return (offset ^ ((offset >> 3) & (row_bytes - 16))) / size_of(dtype);
}

}  // namespace lanewise
