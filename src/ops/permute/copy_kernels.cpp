// Copies in the order of the output, for layouts whose reads need no reordering to be efficient,
// or that no reordering would help.

#include <lanewise/dsl.h>

#include "ops/permute/kernels.h"

namespace lanewise::ops {
namespace {

void copy_pieces(Kernel& k, const CopyPiecesSpec& spec) {
  const CopyViews& views = spec.views;
  k.index_type(views.index_type);
  k.threads(spec.threads);
  const View x = k.in("x", views.word, {views.rank, Layout::rows, views.alignment});
  const View out = k.out("out", views.word, {views.rank, Layout::rows, views.alignment});

  // All of a thread's loads are in flight before its first store.
  const Val first = to_index(group_id()) * (spec.threads * spec.steps) + to_index(thread_id());
  const auto exists = [&](int step) { return first + step * spec.threads < x.row_count(); };
  std::vector<Val> pieces;
  for (int step = 0; step < spec.steps; ++step) {
    pieces.push_back(
        x.row(first + step * spec.threads).load(0, {.width = spec.words, .mask = exists(step)}));
  }
  for (int step = 0; step < spec.steps; ++step) {
    out.row(first + step * spec.threads)
        .store(0, pieces[step], {.mask = exists(step), .cache = views.cache});
  }
}

void copy_rows(Kernel& k, const CopyRowsSpec& spec) {
  const CopyViews& views = spec.views;
  k.index_type(views.index_type);
  k.threads(1);
  const View x = k.in("x", views.word, {views.rank, spec.layout, views.alignment});
  const View out = k.out("out", views.word, {views.rank, spec.layout, views.alignment});
  const Val rows_in_group = k.scalar("rows_in_group", views.index_type);
  const Val words_in_group = k.scalar("words_in_group", views.index_type);

  const Val first_row = to_index(group_id()) * rows_in_group;
  const Val start = to_index(group_id(1)) * words_in_group;
  const Val count = min(words_in_group, x.extent(-1) - start);
  const Val whole_stop = start + count - count % spec.width;
  for (const Val row : range(first_row, min(first_row + rows_in_group, x.row_count()))) {
    const View from = x.row(row);
    const View to = out.row(row);
    for (const Val at : range(start, whole_stop, spec.width)) {
      to.store(at, from.load(at, {.width = spec.width}), {.cache = views.cache});
    }
    for (const Val at : range(whole_stop, start + count)) to.store(at, from.load(at));
  }
}

}  // namespace

KernelDef copy_pieces_kernel(const CopyPiecesSpec& spec) {
  return define_kernel("copy_pieces", copy_pieces, spec);
}

KernelDef copy_rows_kernel(const CopyRowsSpec& spec) {
  return define_kernel("copy_rows", copy_rows, spec);
}

}  // namespace lanewise::ops
