"""Seeded random tile programs that run both with NumPy and as `@lw.jit` kernels.

All values are whole numbers, and `small` folds the operands of products and sums into -3 to 3, so
that no result depends on the order of a sum. Each program reads `x` (f16), `y` (f32) and `order`
(i32), updates `work` in place, and stores tiles to `half` and to the matrices of `out`.
"""

import itertools
import random
import textwrap
from types import SimpleNamespace

import numpy as np

SLOTS = 8  # The matrices in `out`.
HEADER = """\
def small(tile):
    return dsl.cast(dsl.cast(tile, lw.i32) % 7 - 3, lw.f32)


def program(
    x: lw.In, y: lw.In, order: lw.In, work: lw.InOut, half: lw.Out, out: lw.InOut, two: int
):
"""


class _Writer:
    """Writes one kernel, in which `n` is an integer and every other variable is a tile of f32."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._choice = choice = self._random.choice
        self._has_products = self._chance(0.8)
        if self._has_products:
            sizes = choice([16, 32, 48, 64, 64, 64, 64, 128]), *self._random.choices([16, 32], k=2)
        else:
            sizes = self._random.choices([2, 3, 5, 8, 12, 20, 33, 70], k=3)
        self._m, self._n, self._k = m, n, k = sizes
        self._shapes = {"a": (m, n), "b": (m, n), "c": (m, k), "r": (m, 1), "s": (1, n)}
        self._operand_dtype = choice(["f16", "f16", "f16", "f32"])
        self._has_grid = self._chance(0.4)
        self._counters = []
        self._is_in_pipeline = False
        self.extents = (2 * m - 1, 2 * n - 8 * (n > 8)) if self._has_grid else (m, n)

    def _chance(self, probability):
        return self._random.random() < probability

    def _pick(self, *makers):
        return self._choice(makers)()

    def _index(self):
        names = ["0", "0", "two", "-two", "n", *self._counters * 4]
        return self._choice(names + ["row // 2", "column"] * self._has_grid)

    def _condition(self):
        return self._pick(
            lambda: f"({self._index()} + n) % 2 == 0",
            lambda: f"{self._index()} % 3 != 1",
            lambda: f"tiles.sum(small({self._choice(list(self._shapes))})) > 0",
        )

    def _rows(self, rows):
        return self._pick(
            lambda: f"tiles.load(order, {self._index()}, ({rows}, 1), fill=-1)",
            lambda: f"(tiles.row_index({rows}) * 3 - {self._index()})",
        )

    def _load(self, view, rows, columns, options=""):
        row = self._rows(rows) if rows > 1 and self._chance(0.12) else self._index()
        column = f"{self._index()} * {self._choice([8] * 7 + [1])}"
        return f"tiles.load({view}, ({row}, {column}), ({rows}, {columns}){options})"

    def _operand(self, rows, columns, depth, computed):
        view = "x" if self._operand_dtype == "f16" else "y"
        if self._chance(computed):
            return f"dsl.cast(small({self._tile(rows, columns, depth)}), lw.{self._operand_dtype})"
        if self._chance(0.25):
            return f"{self._load(view, columns, rows)}.T"
        place = self._choice(["", "", "", ', place="registers"', ', place="shared"'])
        return self._load(view, rows, columns, place)

    def _product(self, rows, columns, depth, computed=(0.3, 0.1)):
        inner = self._choice([self._k, self._n])
        left = self._operand(rows, inner, depth, computed[0])
        return f"{left} @ {self._operand(inner, columns, depth, computed[1])}"

    def _tile(self, rows, columns, depth):
        """An expression of exactly this shape."""
        shape = rows, columns
        names = [name for name, own in self._shapes.items() if own == shape]
        if depth == 0:
            if names and self._chance(0.7):
                return self._choice(names)
            view = self._choice(["y", "y", "y" if self._has_grid else "work"])
            return self._load(view, rows, columns, self._choice(["", "", ", fill=1"]))

        def same():
            return self._tile(rows, columns, self._random.randrange(depth))

        def part():
            smaller = self._choice([shape, (rows, 1), (1, columns)])
            return self._tile(*smaller, depth - 1) if smaller != (1, 1) else "2.0"

        def reduced():
            how, axis = self._choice(["sum", "max", "min"]), int(columns == 1)
            whole = (rows, self._n) if axis else (self._m, columns)
            return f"tiles.{how}(small({self._tile(*whole, depth - 1)}), axis={axis})"

        def halves():
            wide = self._tile(rows, 2 * columns, 0)
            return f"(tiles.split_pairs({wide})[{self._choice([0, 1])}] + {part()})"

        indices = f"tiles.row_index({rows}) * 2 + tiles.column_index({columns}) + {self._index()}"
        makers = [
            lambda: f"({same()} {self._choice('+-')} {part()})",
            lambda: f"({same()} * small({part()}))",
            lambda: f"dsl.select({part()} > 0, {same()}, {same()})",
            lambda: f"{self._tile(columns, rows, depth - 1)}.T",
            lambda: f"dsl.cast(order[({indices}) % 50], lw.f32)",
        ]
        if 1 in shape:
            makers += [reduced] * 3
        elif self._has_products and rows == self._m and columns in (self._n, self._k):
            makers += [lambda: f"({part()} + {self._product(rows, columns, depth - 1)})"] * 2
        return self._pick(*makers, *[halves] * (columns > 1))

    def _store(self, tile, slot):
        corner = "row, column" if self._has_grid else "0, 0"
        return f"tiles.store(out, ({slot}, {corner}), tiles.full({self._shapes['a']}, {tile}))"

    def _assignment(self):
        name = self._choice(list(self._shapes))
        m, n = self._m, self._n
        makers = [
            lambda: f"{name} = {self._tile(*self._shapes[name], 2)}",
            lambda: f"a, b = {self._tile(m, n, self._choice([0, 1]))}, a",
            lambda: f"r = r{self._choice(['', ' * -1.0'])} + tiles.sum(small(a), axis=1)",
            lambda: f"b = dsl.select(small(r) > 0, {self._tile(m, n, 1)}, b)",
            lambda: f"n = (n + {self._index()} + 1) % 5",
            lambda: "n = dsl.cast(tiles.sum(small(s) + n), lw.i32) % 5",
            lambda: self._store(self._tile(m, n, 1), self._random.randrange(5, SLOTS)),
        ]
        if not self._has_grid:
            mask = self._choice(["", "", ", mask=small(b) > 0", ", mask=small(r) < 1"])
            how = self._choice(["store", "store", "atomic_add"])
            corner = f"({self._index()}, {self._index()})"
            makers += [lambda: f"tiles.{how}(work, {corner}, small({self._tile(m, n, 1)}){mask})"]
        return self._pick(*makers, *[self._accumulation] * (4 * self._has_products))

    def _accumulation(self):
        name = self._choice("aabc")
        shape = self._shapes[name]
        old = self._choice([name, name, name, f"{name} * -1.0", f"{name} + r"])
        return self._pick(
            lambda: f"{name} = {old} + {self._product(*shape, 0)}",
            lambda: f"{name} = {name} + {self._product(*shape, 0, (0, 0))}",
            lambda: f"{name} = {self._product(*shape, 0)} + {old} + {self._product(*shape, 0)}",
            lambda: f"{name} = {self._product(*shape, 1)}",
            self._attention,
        )

    def _attention(self):
        """Two products, of which the second takes the first's result."""
        scores = self._product(self._m, self._k, 0, (0, 0))
        values = self._operand(self._k, self._n, 0, 0)
        weights = f"dsl.cast(small(c), lw.{self._operand_dtype})"
        return f"c = {scores}\na = a{self._choice(['', ' * -1.0', ' - s'])} + {weights} @ {values}"

    def _block(self, depth):
        count = self._random.randint(1, 2)
        return textwrap.indent("\n".join(self._statement(depth) for _ in range(count)), "    ")

    def _loop(self, depth, is_pipeline):
        counter, stop = f"i{len(self._counters)}", self._choice(["two", "two + 1", "n", "3"])
        head = f"tiles.pipeline({stop}, 1)" if is_pipeline else f"range({stop})"
        was_in_pipeline = self._is_in_pipeline
        self._is_in_pipeline |= is_pipeline
        self._counters.append(counter)
        body = self._block(depth - 1)
        if is_pipeline and self._has_products:
            body += "\n    n = (n + 1) % 5" * self._chance(0.3)
            product = textwrap.indent(self._accumulation(), "    ")
            body = self._choice([product, f"{body}\n{product}", f"{product}\n{body}"])
        elif not is_pipeline and self._chance(0.5):
            body += f"\n    if {self._condition()}:\n        break"
        self._counters.pop()
        self._is_in_pipeline = was_in_pipeline
        return f"for {counter} in {head}:\n{body}"

    def _statement(self, depth):
        if depth == 0 or self._chance(0.45 if self._counters else 0.2):
            return self._assignment()
        if self._chance(0.25):
            otherwise = f"\nelse:\n{self._block(depth - 1)}" * self._chance(0.4)
            return f"if {self._condition()}:\n{self._block(depth - 1)}{otherwise}"
        return self._loop(depth, not self._is_in_pipeline and self._chance(0.6))

    def _options(self):
        choices = {
            "stages": [1, 2, 3],
            "producer": [False],
            "async_store": [True, False],
            "cluster": [2 if self._has_grid else 1],
            "subgroups": [1, 2, 4] if self._m % 64 == 0 or not self._has_products else [1],
            "unit": ["fma" if self._has_products else None],
        }
        chosen = [name for name in choices if self._chance(0.08 if name == "unit" else 0.25)]
        return ", ".join(f"{name}={self._choice(choices[name])!r}" for name in chosen)

    def kernel(self):
        lines = ["n = two - 1"]
        for name, shape in self._shapes.items():
            first = f"tiles.zeros({shape})" if self._chance(0.5) else self._load("y", *shape)
            lines.append(f"{name} = {first}")
        lines += [self._statement(2) for _ in range(self._random.randint(1, 2))]
        results = ["a", "b", "r + n", "s", "tiles.sum(small(c), axis=1)"]
        lines += [self._store(tile, i) for i, tile in enumerate(results) if self._chance(0.8)]
        lines.append(
            f"tiles.store(half, ({'row, column' if self._has_grid else '0, 0'}), small(a))"
        )
        body = "\n".join(lines)
        if self._has_grid:
            head = f"for row, column in tiles.grid(half, {self._shapes['a']}):\n"
            body = head + textwrap.indent(body, "    ")
        return HEADER + textwrap.indent(f"tiles.configure({self._options()})\n{body}\n", "    ")


def random_tile_program(seed):
    """Gives the source of `program`, its arguments, and the number of groups to launch."""
    writer = _Writer(seed)
    text = writer.kernel()
    integers = np.random.default_rng(seed).integers
    arguments = [
        integers(-2, 3, (70, 57 if seed % 5 == 4 else 56)).astype(np.float16),
        integers(-2, 3, (67, writer.extents[1] + 12)).astype(np.float32),
        integers(-2, 72, 50).astype(np.int32),
        integers(-2, 3, writer.extents).astype(np.float32),
        np.full(writer.extents, 77, np.float16),
        np.full((SLOTS, *writer.extents), 77, np.float32),
        2,
    ]
    return text, arguments, 2 if "tiles.grid" in text else 1


def _locate(view, corner, shape):
    """The indices of a tile's elements in a view, and whether each is inside it."""
    rows, columns = np.indices(shape)
    if view.ndim == 1:
        indices = [corner + rows + columns]
    else:
        *outer, row, column = corner
        indices = [*outer, row if np.ndim(row) else row + rows, column + columns]
    indices = np.broadcast_arrays(*indices)
    within = [(i >= 0) & (i < extent) for i, extent in zip(indices, view.shape, strict=True)]
    return indices, np.logical_and.reduce(within)


def _load(view, corner, shape, fill=0, place=None):
    indices, inside = _locate(view, corner, shape)
    tile = np.full(shape, fill, view.dtype if view.dtype.kind == "i" else np.float64)
    tile[inside] = view[tuple(index[inside] for index in indices)]
    return tile


def _store(view, corner, tile, mask=True):
    indices, inside = _locate(view, corner, tile.shape)
    inside = inside & mask
    assert np.abs(tile).max() < 2**22, "f32 may not hold this program's values exactly"
    view[tuple(index[inside] for index in indices)] = tile[inside]


def _reduction(function):
    return lambda tile, axis=None: function(tile, axis=axis, keepdims=axis is not None)


#: The globals with which a program runs as plain Python. Each float is an f64.
NUMPY_GLOBALS = {
    "lw": SimpleNamespace(In=0, Out=0, InOut=0, i32=np.int64, f16=np.float64, f32=np.float64),
    "dsl": SimpleNamespace(cast=lambda tile, dtype: dtype(tile), select=np.where),
    "tiles": SimpleNamespace(
        configure=lambda **options: None,
        grid=lambda view, tile: itertools.product(*map(range, (0, 0), view.shape, tile)),
        pipeline=lambda stop, step: range(0, stop, step),
        zeros=np.zeros,
        full=lambda shape, tile: np.broadcast_to(tile, shape),
        row_index=lambda count: np.arange(count)[:, None],
        column_index=lambda count: np.arange(count)[None, :],
        split_pairs=lambda tile: (tile[:, 0::2], tile[:, 1::2]),
        sum=_reduction(np.sum),
        max=_reduction(np.max),
        min=_reduction(np.min),
        load=_load,
        store=_store,
        atomic_add=lambda view, corner, tile, mask=True: _store(
            view, corner, _load(view, corner, tile.shape) + tile, mask
        ),
    ),
}
