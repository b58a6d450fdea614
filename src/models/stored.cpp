#include "models/stored.h"

#include <utility>

#include <lanewise/ops/permute.h>

#include "base/fail.h"

namespace lanewise::models {
namespace {

using Change = std::function<Tensor(Commands&, const Tensor& part)>;

Stored changed(Stored stored, Change change) {
  stored.fetch = [fetch = stored.fetch, change = std::move(change)](Commands& commands) {
    std::vector<Tensor> parts = fetch(commands);
    for (Tensor& part : parts) part = change(commands, part);
    commands.submit();  // The list would keep the old parts alive.
    return parts;
  };
  return stored;
}

void expect_dense(const Stored& stored, std::string_view purpose) {
  if (stored.is_dense()) return;
  fail(ErrorCode::unsupported, "{} is {}, but must be f32, f16 or bf16 to be {}", stored.name,
       stored.type, purpose);
}

/// Where the rows of input `index`, whose first is `first` of all, go in a part [rows, a row].
using Place =
    std::function<Tensor(const Tensor& rows, int64_t index, int64_t first, int64_t count)>;

/// Fetches one input at a time, so that memory holds the result and little else.
Stored merged(const std::vector<Stored>& all, const Dims& shape, Place place) {
  Stored whole{all[0].name, all[0].type, shape};
  for (const Stored& one : all) {
    if (one.type != whole.type) {
      fail(ErrorCode::unsupported, "{} is {} and {} is {}, but Lanewise needs them to be the same",
           whole.name, whole.type, one.name, one.type);
    }
    whole.bytes += one.bytes;
  }
  whole.fetch = [all, shape, place = std::move(place)](Commands& commands) {
    std::vector<Tensor> parts;
    int64_t first = 0;
    for (int64_t index = 0; index < std::ssize(all); ++index) {
      const std::vector<Tensor> pieces = all[index].fetch(commands);
      const int64_t count = all[index].shape.product() / all[index].shape.back();
      for (size_t i = 0; i < pieces.size(); ++i) {
        Dims part_shape = shape;
        part_shape.back() = pieces[i].extent(-1);
        if (index == 0) parts.push_back(commands.allocate(pieces[i].dtype(), part_shape));
        const Dims as_rows{-1, part_shape.back()};
        copy(commands, pieces[i].reshaped(as_rows),
             place(parts[i].reshaped(as_rows), index, first, count));
      }
      commands.submit();
      first += count;
    }
    return parts;
  };
  return whole;
}

Tensor in_order(const Tensor& rows, int64_t /*index*/, int64_t first, int64_t count) {
  return rows.slice(0, first, first + count);
}

}  // namespace

Stored joined(const std::vector<Stored>& all) {
  if (all.size() == 1) return all[0];
  Dims shape{0, all[0].shape.back()};
  for (const Stored& one : all) shape[0] += one.shape[0];
  return merged(all, shape, in_order);
}

Stored interleaved(const Stored& even, const Stored& odd) {
  Dims shape = even.shape;
  shape.end()[-2] *= 2;
  return merged({even, odd}, shape, [](const Tensor& rows, int64_t index, int64_t, int64_t) {
    return rows.slice(0, index, rows.extent(0), 2);
  });
}

Stored stacked(const std::vector<Stored>& all) {
  return merged(all, {std::ssize(all), all[0].shape[0], all[0].shape[1]}, in_order);
}

Stored halves_interleaved(Stored stored, int64_t size) {
  return changed(std::move(stored), [size](Commands& commands, const Tensor& part) {
    const Tensor halves = part.reshaped({-1, 2, size / 2, part.extent(-1)});
    return permute(commands, halves, {0, 2, 1, 3}).reshaped(part.shape());
  });
}

Stored transposed(Stored stored) {
  expect_dense(stored, "transposed");
  std::swap(stored.shape.end()[-2], stored.shape.back());
  return changed(std::move(stored),
                 [](Commands& commands, const Tensor& part) { return transpose(commands, part); });
}

Stored padded(Stored stored, int axis, int64_t extent) {
  const int64_t before = std::exchange(stored.shape.end()[axis], extent);
  if (before == extent) return stored;
  expect_dense(stored, "padded to a multiple of 32");
  stored.bytes = stored.bytes / before * extent;
  return changed(stored, [=, shape = stored.shape](Commands& commands, const Tensor& part) {
    Tensor wide = Tensor::zeros(commands.device(), part.dtype(), shape);
    copy(commands, part, wide.slice(axis, 0, before));
    return wide;
  });
}

}  // namespace lanewise::models
