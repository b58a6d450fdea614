"""Softmax, norms and rotary embedding, of f32, f16 and bf16. They compute in f32."""

from collections.abc import Sequence
from typing import Literal, Protocol

from lanewise import _core
from lanewise._call import run
from lanewise._types import Array, ArrayT


def softmax(
    x: ArrayT,
    axis: int = -1,
    *,
    scale: float = 1.0,
    mask: Array | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The softmax of scale * x + mask. A mask of bools says which elements count.

    A row without any gives zeros.
    """
    return run("softmax", out, x=x, axis=axis, scale=scale, mask=mask)


def log_softmax(
    x: ArrayT,
    axis: int = -1,
    *,
    scale: float = 1.0,
    mask: Array | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """The logarithm of `softmax`."""
    return run("log_softmax", out, x=x, axis=axis, scale=scale, mask=mask)


class _Norm(Protocol):
    def __call__(
        self,
        x: ArrayT,
        weight: Array | None = None,
        bias: Array | None = None,
        *,
        eps: float = 1e-6,
        weight_offset: float = 0.0,
        residual: Array | None = None,
        sum: Array | None = None,
        gate: Array | None = None,
        gates_first: bool = False,
        out: ArrayT | None = None,
    ) -> ArrayT: ...


def _norm(name: str, formula: str) -> _Norm:
    def apply(
        x: ArrayT,
        weight: Array | None = None,
        bias: Array | None = None,
        *,
        eps: float = 1e-6,
        weight_offset: float = 0.0,
        residual: Array | None = None,
        sum: Array | None = None,
        gate: Array | None = None,
        gates_first: bool = False,
        out: ArrayT | None = None,
    ) -> ArrayT:
        return run(
            name,
            out,
            x=x,
            weight=weight,
            bias=bias,
            eps=eps,
            weight_offset=weight_offset,
            residual=residual,
            sum=sum,
            gate=gate,
            gates_first=gates_first,
        )

    apply.__name__ = apply.__qualname__ = name
    apply.__doc__ = f"""{formula} along the last axis, times (weight + weight_offset), plus bias.

    `residual` is added to x first, and `sum` is an output for that. silu(gate) multiplies the
    result, or with `gates_first` what is normalised.
    """
    return apply


rms_norm = _norm("rms_norm", "x / sqrt(mean(x ** 2) + eps)")
layer_norm = _norm("layer_norm", "(x - mean(x)) / sqrt(var(x) + eps)")
l2_norm = _norm("l2_norm", "x / sqrt(sum(x ** 2) + eps)")


class RopeTable:
    """The frequencies of a model, for `rope` on any device. Make one and keep it.

    The first `size` elements of a row rotate, with pair i at base ** (-2 i / size) unless
    `frequencies` are given. `parameters` are those of the scaling:

    - linear: factor
    - llama3: factor, low_frequency_factor, high_frequency_factor, original_context
    - yarn: factor, original_context, beta_fast, beta_slow, truncates, attention_factor

    For positions with several axes, `sections` says how many pairs follow each.
    """

    def __init__(
        self,
        size: int,
        base: float = 10000.0,
        *,
        interleaved: bool = False,
        frequencies: Sequence[float] | None = None,
        sections: Sequence[int] | None = None,
        sections_alternate: bool = False,
        scaling: Literal["linear", "llama3", "yarn"] | None = None,
        **parameters: float,
    ) -> None:
        self._tables = _core.RopeTables(
            {
                "size": size,
                "base": base,
                "interleaved": interleaved,
                "frequencies": None if frequencies is None else list(map(float, frequencies)),
                "sections": None if sections is None else list(sections),
                "sections_alternate": sections_alternate,
                "scaling": scaling,
                **parameters,
            }
        )
        #: In radians, after scaling. The check device is always there to work them out.
        self.frequencies = tuple(self._tables.frequencies(_core.Device("check")))


def tables_of(op: str, table: RopeTable) -> _core.RopeTables:
    if not isinstance(table, RopeTable):
        raise TypeError(f"{op}: 'table' needs a RopeTable, but got a {type(table).__name__}")
    return table._tables


def rope(x: ArrayT, positions: Array, table: RopeTable, *, out: ArrayT | None = None) -> ArrayT:
    """Rotates each row of x by its position. `positions` broadcasts to the axes before the last."""
    return run("rope", out, x=x, positions=positions, table=tables_of("rope", table))
