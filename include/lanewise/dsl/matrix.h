#pragma once

#include <vector>

#include <lanewise/dsl/view.h>

// The instructions of matrix units, one for one. Most kernels should use <lanewise/tile/product.h>,
// which chooses among them. All 32 lanes of a subgroup must make each call together.
//
// A matrix is made of blocks of 8 x 8, and each lane holds two neighbours in one row of each block.
// With `MatrixAtom::m16n8`, lane l has row l / 4 and the columns from 2 (l % 4). With `m8n8`, bits
// 1, 2 and 4 of l make the row, and bits 0 and 3 make half the column.

namespace [[gnu::visibility("default")]] lanewise {

/// `sums` + a b, in f32. The order of the additions is unspecified, and they may round toward zero.
/// With bytes, a is u8, b is i8, and the sums are exact in i32.
///
/// | Atom  | Elements       | Shape       | a                          | b           | sums       |
/// |-------|----------------|-------------|----------------------------|-------------|------------|
/// | m16n8 | f16, bf16      | 16 x 8 x 16 | 4 blocks, down then across | 2 of b^T    | 2, down    |
/// | m16n8 | f32, as TF32   | 16 x 8 x 8  | the same, of 8 x 4         | 2 of 8 x 4  | 2, down    |
/// | m16n8 | bytes          | 16 x 8 x 32 | the same, of 8 x 16        | 2 of 8 x 16 | 2, down    |
/// | m8n8  | f16, bf16, f32 | 8 x 8 x 8   | 1 block                    | 1 of b      | 1          |
///
/// Of a block of 8 x 4, lane l holds column l % 4, and of one of 8 x 16 the four from 4 (l % 4).
/// TF32 ignores the low 13 bits of an element.
Val mma(const Operand& a, const Operand& b, const Operand& sums);

/// Loads 1, 2 or 4 blocks of 16-bit elements from a shared array. Lane 8 i + r gives the index of
/// row r of block i, a multiple of 8.
Val load_matrices(const View& array, const Operand& index, int blocks, bool transposed = false);
/// The reverse.
void store_matrices(const View& array, const Operand& index, const Operand& blocks);

/// A matrix in a shared array, cut into panels of `row_bytes` across that lie one after the other.
/// The byte at offset i of the array is stored at i ^ ((i >> 3) & (row_bytes - 16)).
struct SharedMatrix {
  View array;
  Operand index;  ///< Of its first element, which starts a multiple of 8 rows into a panel.
  int panel_rows = 0;
  int row_bytes = 128;      ///< 32, 64 or 128.
  bool transposed = false;  ///< Whether the depth runs down its rows, and not along them.
};

struct MultiplyOptions {
  int depth = 16;       ///< A multiple of 16.
  Operand adds = true;  ///< Whether to add to the sums, or to replace them.
};

/// Starts the product of a [64, depth] and b [N, depth] transposed, both f16 or bf16, where N is a
/// multiple of 8 up to 256. Four subgroups, from a multiple of four, call it together, and each
/// gets 16 rows. `sums` are f32 variables that hold, one after the other, 2 by N / 8 blocks, down
/// then across. Nothing else may touch them, or write the operands, until the wait. What threads
/// stored to the operands needs a `proxy_fence`.
void multiply_async(const std::vector<Var*>& sums, const SharedMatrix& a, const SharedMatrix& b,
                    const MultiplyOptions& options);
/// Here `a` is 2 by depth / 8 blocks in the same order, as a u32 for each block.
void multiply_async(const std::vector<Var*>& sums, const std::vector<Var*>& a,
                    const SharedMatrix& b, const MultiplyOptions& options);
/// Waits for all but the latest `unfinished` of the subgroup's products.
void wait_for_multiplies(int unfinished = 0, SourceLocation where = SourceLocation::here());

}  // namespace lanewise
