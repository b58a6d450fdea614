// Declares memory, and divides it among the threads so that there are no races.

#include "differential/generator/generator.h"

namespace lanewise::differential {
namespace {

/// With the dynamic array, this is within the smallest target's limit.
constexpr int max_static_shared_bytes = 15 << 10;

bool takes_atomics(const Generator& g, DType dtype) {
  const int size = size_of(dtype);
  return is_integer(dtype) && (size == 4 || (size == 8 && g.plan.features.has_64_bit_atomics));
}

/// A different number for each thread of the group, or of the subgroup.
Val any_seat(Generator& g, Agreement team) {
  const Val place = team == Agreement::group ? thread_id() : lane_id();
  const Val count = team == Agreement::group ? group_size() : lane_count();
  if (g.dice.one_in(2)) return place;
  return g.dice.one_in(2) ? count - 1 - place : (place + 5) % count;
}

Array window(const Generator& g, const View& view, Role role, Agreement agreement, const Val& first,
             const Val& count, int chunk) {
  const DType index = view.extent(0).dtype();
  return {view,
          role,
          agreement,
          cast(first, index),
          cast(count, index),
          chunk,
          takes_atomics(g, view.dtype())};
}

Array owned_window(const Generator& g, const View& view, const Val& seat, int chunk) {
  return window(g, view, Role::owned, Agreement::none, seat * chunk, Val(chunk), chunk);
}

Array board_window(const Generator& g, const View& view, Agreement team, int chunk) {
  const bool is_group = team == Agreement::group;
  const Val first = is_group ? Val(0) : subgroup_id() * (subgroup_size * chunk);
  const Val count = (is_group ? group_size() : lane_count()) * chunk;
  return window(g, view, Role::board, team, first, count, chunk);
}

/// A shared array in which each thread has `chunk` elements of each row, if there is room.
std::optional<View> new_shared(Generator& g, DType dtype, int rows, int chunk) {
  const int thread_bytes = rows * chunk * size_of(dtype);
  const bool has_dynamic = g.plan.shape.shared_bytes > 0 && !g.has_used_dynamic_shared;
  if (has_dynamic && rows == 1 && thread_bytes <= dynamic_bytes_per_thread && g.dice.one_in(2)) {
    g.has_used_dynamic_shared = true;
    return g.kernel.dynamic_shared("dynamic", dtype);
  }
  const int bytes = g.plan.shape.threads * thread_bytes + 16;
  if (g.shared_bytes + bytes > max_static_shared_bytes) return std::nullopt;
  g.shared_bytes += bytes;
  const int length = g.plan.shape.threads * chunk;
  return g.kernel.shared("shared", dtype, rows == 1 ? Dims{length} : Dims{rows, length});
}

void wait_for(Agreement team) { team == Agreement::group ? barrier() : subgroup_barrier(); }

/// Each thread writes its chunk, or all update any elements atomically.
void write_board(Generator& g, const Array& board, bool is_new) {
  const Want want{.dtype = board.view.dtype(), .width = board.chunk, .depth = 1};
  const Val value = expression(g, want);
  const Val seat = cast(any_seat(g, board.agreement), board.first.dtype());
  StoreOptions options;
  if (!is_new && g.dice.one_in(2)) options.mask.emplace(condition(g, want));
  const Val anywhere = number_below(g, want.as(board.first.dtype()), board.count);

  // Other threads may still be reading what was here before.
  if (!is_new || !g.loops.empty() || g.dice.one_in(2)) wait_for(board.agreement);
  if (!is_new && board.takes_atomics && g.dice.one_in(2)) {
    const Combine combine = any_combine(g.dice, want.dtype);
    board.view.atomic_combine(board.first + anywhere, value.element(0), combine,
                              any_atomic_options(g, MemoryOrder::acquire_release));
  } else {
    board.view.store(board.first + seat * board.chunk, value, options);
  }
  wait_for(board.agreement);
}

void add_tensor(Generator& g, const TensorPlan& tensor, const View& view, const Val& seat) {
  switch (tensor.role) {
    case Role::input:
      return g.arrays.push_back(window(g, view, Role::input, Agreement::group, Val(0),
                                       view.extent(-1), static_cast<int>(tensor.shape.back())));
    case Role::owned:
      return g.arrays.push_back(owned_window(g, view[flat_group_id()], seat, tensor.chunk));
    case Role::board:
      return g.arrays.push_back(
          board_window(g, view[flat_group_id()], Agreement::group, tensor.chunk));
    case Role::tally:
      g.tally.emplace(view);
      g.tally_combine = tensor.combine;
      return;
    case Role::digest:
      g.digest_views.push_back(view);
      g.digests.emplace_back(splat(cast(thread_id(), u32), tensor.chunk));
  }
}

}  // namespace

void declare_tensors(Generator& g) {
  const Val seat = any_seat(g, Agreement::group);
  for (const TensorPlan& tensor : g.plan.tensors) {
    ViewSpec spec = tensor.spec;
    add_tensor(g, tensor,
               tensor.role == Role::input ? g.kernel.in(tensor.name, tensor.dtype, spec)
                                          : g.kernel.inout(tensor.name, tensor.dtype, spec),
               seat);
    if (!tensor.has_alias) continue;
    spec.may_alias = tensor.name;
    add_tensor(g, tensor, g.kernel.inout(tensor.alias_name(), tensor.dtype, spec), seat);
  }
}

void declare_owned_array(Generator& g) {
  const Want want = any_want(g, any_agreement(g));
  const int rows = g.dice.between(1, 3);
  const int chunk = want.width;
  const std::optional<View> shared =
      g.dice.one_in(2) ? new_shared(g, want.dtype, rows, chunk) : std::nullopt;
  const View view = shared ? *shared : g.kernel.private_array("own", want.dtype, {rows, chunk});
  Array array = owned_window(g, view, shared ? any_seat(g, Agreement::group) : Val(0), chunk);
  array.takes_atomics = array.takes_atomics && shared;
  for (int row = 0; row < rows; ++row) {
    (view.rank() == 1 ? view : view[row]).store(array.first, leaf(g, want));
  }
  g.arrays.push_back(array);
  store_owned(g);
}

void exchange(Generator& g) {
  if (g.control() == Agreement::none) return store_owned(g);
  const Agreement team = g.dice.one_in(4) ? Agreement::subgroup : g.control();
  std::vector<Array> boards;
  for (const Array& array : g.arrays) {
    if (array.role == Role::board && array.agreement == team) boards.push_back(array);
  }
  const Want want = any_want(g, Agreement::none);
  if (!boards.empty() && g.dice.one_in(3)) {
    write_board(g, g.dice.pick(boards), /*is_new=*/false);
  } else if (const std::optional<View> view = new_shared(g, want.dtype, 1, want.width)) {
    const Array board = board_window(g, *view, team, want.width);
    write_board(g, board, /*is_new=*/true);
    g.arrays.push_back(board);
    const Val other = cast(any_seat(g, team), board.first.dtype());
    observe(g, view->load(board.first + other * want.width, {.width = want.width}));
  }
  observe(g, load_any(g, want));
}

void observe_contents(Generator& g, const Array& array) {
  for (const Val row : range(array.view.row_count())) {
    observe(g, array.view.row(row).load(array.first, {.width = array.chunk}));
  }
}

}  // namespace lanewise::differential
