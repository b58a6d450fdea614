#pragma once

#include <functional>
#include <optional>

#include <lanewise/tile/fragments.h>
#include <lanewise/tile/shared_tile.h>

namespace [[gnu::visibility("default")]] lanewise {

/// Stores fragments to a view, as its dtype, and leaves out what lies beyond the view's end.
class TileWriter {
 public:
  /// Gives the f32 values to store in place of a stretch of a row's sums.
  using Epilogue =
      std::function<Val(const Val& sums, const HeldRow& row, const HeldColumns& columns)>;

  /// What it takes of shared memory.
  static int bytes(const Crew& crew, int buffers);

  /// With `buffers`, an `async_mma` crew hands its results to `store_box` and goes on. The view
  /// must then be of f16 or bf16 and fit for a `Box`, with rows of a multiple of 16 bytes. Other
  /// crews ignore them.
  explicit TileWriter(const Crew& crew, int buffers = 0)
      : buffers_(crew.is_async() ? buffers : 0) {}

  /// The corner's position is not negative. The whole crew calls it.
  void store(const Fragments& sums, const TileCorner& corner, const Epilogue& epilogue = {},
             SourceLocation where = SourceLocation::here());
  /// The kernel must end with this.
  void finish(SourceLocation where = SourceLocation::here()) const;

 private:
  void store_in_boxes(const Fragments& sums, const TileCorner& corner, const Epilogue& epilogue);

  int buffers_;
  std::optional<View> staging_;
};

}  // namespace lanewise
