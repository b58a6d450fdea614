// A group turns one tile by way of shared memory, so that both its loads and its stores run along
// rows. On the way in, each thread turns a small square in its registers, which lets every access
// move 16 bytes even when an element has two.

#include <lanewise/dsl.h>

#include "ops/permute/kernels.h"

namespace lanewise::ops {
namespace {

/// Zipping the upper half of the rows with the lower, log2(n) times over, turns a square.
std::vector<Val> turn_square(std::vector<Val> rows, int words) {
  const int side = static_cast<int>(rows.size());
  for (int done = 1; done < side; done *= 2) {
    std::vector<Val> zipped;
    for (int i = 0; i < side; ++i) {
      std::vector<int> picks;
      for (int word = 0; word < side * words; ++word) {
        const int element = word / words;
        picks.push_back((element % 2 * side + i % 2 * side / 2 + element / 2) * words +
                        word % words);
      }
      zipped.push_back(swizzle(pack({rows[i / 2], rows[i / 2 + side / 2]}), picks));
    }
    rows = std::move(zipped);
  }
  return rows;
}

/// Shares `count` pieces of work among the threads. `fetch(piece)` loads one, and gives the code
/// that stores it. With many threads all the loads are issued first.
void distribute(int count, int threads, const std::function<Block(const Val&)>& fetch) {
  if (threads == 1) {
    for (const Val piece : range(count)) fetch(piece)();
    return;
  }
  std::vector<Block> stores;
  for (int first = 0; first < count; first += threads) stores.push_back(fetch(thread_id() + first));
  for (const Block& store : stores) store();
}

void transpose(Kernel& k, const TransposeSpec& spec) {
  const CopyViews& views = spec.views;
  k.index_type(views.index_type);
  k.threads(spec.threads);
  const View x = k.in("x", views.word, {views.rank, Layout::rows, views.alignment});
  const View out = k.out("out", views.word, {views.rank, Layout::rows, views.alignment});
  const Val rows = x.extent(-2);
  const Val columns = out.extent(-2);
  const int side = spec.square;
  k.require((rows % side == 0) & (columns % side == 0), "the extents must be whole squares");

  const Val tiles_across = ceil_div(columns, spec.tile_columns);
  const Val tiles_down = ceil_div(rows, spec.tile_rows);
  const Val band = to_index(group_id()) / tiles_across;
  const Val matrix = band / tiles_down;
  const Val top = (band - matrix * tiles_down) * spec.tile_rows;
  const Val left = (to_index(group_id()) - band * tiles_across) * spec.tile_columns;

  // The tile is kept turned, in strips of one square's side. A column's strips are permuted by the
  // number of its square, so that neighbouring threads write to different banks.
  const int strip = side * spec.words;
  const int down = spec.tile_rows / side;
  const int across = spec.tile_columns / side;
  const View turned = k.shared("turned", views.word, {spec.tile_columns, down * strip});
  const int per_bank = std::max(1, 4 / (strip * size_of(views.word)));
  const auto place = [&](const Val& strip_number, const Val& square_across) {
    return (spec.threads == 1 ? strip_number : strip_number ^ square_across * per_bank % down) *
           strip;
  };

  distribute(down * across, spec.threads, [&](const Val& square) -> Block {
    const Val square_down = square / across;
    const Val square_across = square % across;
    const Val row = top + to_index(square_down * side);
    const Val column = left + to_index(square_across * side);
    const LoadOptions inside{.width = strip, .mask = (row < rows) & (column < columns)};
    std::vector<Val> strips;
    for (int i = 0; i < side; ++i)
      strips.push_back(x.row(matrix, 2)[row + i].load(column * spec.words, inside));
    return [=, strips = turn_square(strips, spec.words)] {
      for (int i = 0; i < side; ++i) {
        turned[square_across * side + i].store(place(square_down, square_across), strips[i]);
      }
    };
  });
  barrier();
  distribute(spec.tile_columns * down, spec.threads, [&](const Val& piece) -> Block {
    const Val in_tile = piece / down;
    const Val column = left + to_index(in_tile);
    const Val row = top + to_index(piece % down * side);
    const Val words = turned[in_tile].load(place(piece % down, in_tile / side), {.width = strip});
    return [=] {
      out.row(matrix, 2)[column].store(
          row * spec.words, words,
          {.mask = (row < rows) & (column < columns), .cache = views.cache});
    };
  });
}

}  // namespace

KernelDef transpose_kernel(const TransposeSpec& spec) {
  return define_kernel("transpose", transpose, spec);
}

}  // namespace lanewise::ops
