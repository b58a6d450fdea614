"""Compute kernels that are written once and run on GPUs and CPUs.

Each op takes any array with DLPack, runs where that lives, and gives back the same kind of array.
`lanewise.dsl` is the language for kernels of your own.
"""

import typing as _typing

# The native module comes first, because it makes `dsl` and `tiles`. _tensor extends `Tensor`.
from lanewise import _core, _tensor  # noqa: F401

# isort: split
from lanewise import dsl as dsl, tiles as tiles
from lanewise._autotune import (
    AutotunedKernel as AutotunedKernel,
    Ranking as Ranking,
    Trial as Trial,
    autotune as autotune,
)
from lanewise._core import (
    Device as Device,
    DType as DType,
    PackedWeights as PackedWeights,
    Tensor as Tensor,
)
from lanewise._creation import asarray as asarray, empty as empty, zeros as zeros
from lanewise._devices import (
    DeviceStatus as DeviceStatus,
    default_device as default_device,
    list_devices as list_devices,
    use_device as use_device,
)
from lanewise._engine import Engine as Engine, EngineStatistics as EngineStatistics
from lanewise._errors import (
    InvalidKernelError as InvalidKernelError,
    KernelFaultError as KernelFaultError,
    UnavailableError as UnavailableError,
)
from lanewise._files import (
    FileInfo as FileInfo,
    StoredTensor as StoredTensor,
    file_info as file_info,
    load as load,
    save as save,
)
from lanewise._generation import (
    Answer as Answer,
    Completion as Completion,
    GenerateOptions as GenerateOptions,
    ReplyPiece as ReplyPiece,
    TokenLogprobs as TokenLogprobs,
    ToolCall as ToolCall,
    ToolCallPiece as ToolCallPiece,
)
from lanewise._graph import Graph as Graph
from lanewise._jit.kernel import JitKernel as JitKernel, jit as jit, static_range as static_range
from lanewise._jit.parameters import Const as Const, In as In, InOut as InOut, Out as Out
from lanewise._kernels import (
    Epilogue as Epilogue,
    Formula as Formula,
    KernelDef as KernelDef,
    define_kernel as define_kernel,
)
from lanewise._models import (
    Context as Context,
    MemoryNeed as MemoryNeed,
    Model as Model,
    ModelConfig as ModelConfig,
    ReplyStatistics as ReplyStatistics,
    memory_need as memory_need,
)
from lanewise._ops import *  # noqa: F403
from lanewise._profile import (
    KernelTotal as KernelTotal,
    Profile as Profile,
    ProfiledLaunch as ProfiledLaunch,
    profile as profile,
)
from lanewise._request import Request as Request
from lanewise._text import TextPiece as TextPiece, Tokenizer as Tokenizer
from lanewise._types import Array as Array
from lanewise._weights import pack_weights as pack_weights, weight_formats as weight_formats

__version__ = _core.version

boolean = DType.bool
i8 = DType.i8
i16 = DType.i16
i32 = DType.i32
i64 = DType.i64
u8 = DType.u8
u16 = DType.u16
u32 = DType.u32
u64 = DType.u64
f16 = DType.f16
bf16 = DType.bf16
f32 = DType.f32
f64 = DType.f64

if not _typing.TYPE_CHECKING:  # A type checker would take a computed list for an empty one.
    __all__ = sorted(name for name in globals() if not name.startswith("_"))
