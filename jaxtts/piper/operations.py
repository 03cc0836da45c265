"""NumPy's functions in ONNX's operators, as far as speaking uses them.

A *primitive* makes nodes. A *composite* is written in other functions of NumPy's.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx

from jaxtts.models.blocks_numpy import mix_nearby
from jaxtts.piper.tensor import OPERATIONS, Namespace, Tensor, constant, example_of

OPSET = 17
_FAR = 2**62  # Beyond either end of any axis.
_SEARCH_BITS = 20
_XP: Any = Namespace()

_Build = Callable[..., Any]


def composite(function: Any) -> Callable[[_Build], _Build]:
    return lambda build: OPERATIONS.setdefault(function, build)


def primitive(function: Any) -> Callable[[_Build], _Build]:
    """`build` gets the type of NumPy's result, and then the call's own arguments."""

    def register(build: _Build) -> _Build:
        def call(*arguments: Any, **options: Any) -> Tensor:
            calls = (example_of((arguments, options), number) for number in range(2))
            examples = [np.asarray(function(*given, **named)) for given, named in calls]
            result = Tensor("Identity", build(examples[0].dtype, *arguments, **options))
            result.examples = examples
            return result

        return composite(function)(call)

    return register


def _cast(x: Any, dtype: Any) -> Tensor:
    if not isinstance(x, Tensor):
        return constant(x, dtype)
    if x.examples and x.dtype == dtype:
        return x
    return Tensor("Cast", x, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _movable(dtype: Any) -> Any:
    """Runtimes lack many operators for booleans."""
    return np.int32 if dtype == np.bool_ else dtype


def _vector(sizes: Sequence[Any]) -> Tensor:
    if not any(isinstance(size, Tensor) for size in sizes):
        return constant(sizes, np.int64)
    return Tensor("Concat", *(Tensor("Unsqueeze", _cast(n, np.int64), [0]) for n in sizes), axis=0)


# Element by element.


def _arithmetic(kind: str, dtype: np.dtype, *inputs: Any) -> Tensor:
    is_constant = isinstance(inputs[-1], np.ndarray | int | float)
    if kind == "Max" and dtype == np.float32 and is_constant and not np.any(inputs[-1]):
        return Tensor("Relu", inputs[0])
    return Tensor(kind, *(_cast(x, dtype) for x in inputs))


def _comparison(kind: str, dtype: np.dtype, *inputs: Any) -> Tensor:
    return _arithmetic(kind, np.result_type(*example_of(inputs, 0)), *inputs)


_ARITHMETIC: dict[Any, str] = {
    **{np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.power: "Pow"},
    **{np.negative: "Neg", np.maximum: "Max", np.minimum: "Min", np.matmul: "MatMul"},
    **{np.exp: "Exp", np.log: "Log", np.sqrt: "Sqrt", np.sin: "Sin", np.cos: "Cos"},
    **{np.tanh: "Tanh", np.abs: "Abs", np.sign: "Sign"},
    **{np.floor: "Floor", np.rint: "Round", np.floor_divide: "Div"},  # Of counts alone.
    **{np.bitwise_and: "And", np.bitwise_or: "Or", np.invert: "Not"},  # Of booleans alone.
}
_COMPARISONS = {np.less: "Less", np.less_equal: "LessOrEqual", np.equal: "Equal"}
_COMPARISONS |= {np.greater: "Greater", np.greater_equal: "GreaterOrEqual"}
for _function, _kind in _ARITHMETIC.items():
    primitive(_function)(functools.partial(_arithmetic, _kind))
for _function, _kind in _COMPARISONS.items():
    primitive(_function)(functools.partial(_comparison, _kind))

OPERATIONS |= {
    np.asarray: constant,
    np.not_equal: lambda x, y: ~(x == y),
    np.exp2: lambda x: np.exp(x * math.log(2)),
    np.expm1: lambda x: np.exp(x) - 1,
    np.log1p: lambda x: np.log(x + 1),
    np.log2: lambda x: np.log(x) / math.log(2),
    np.log10: lambda x: np.log(x) / math.log(10),
    np.hypot: lambda x, y: np.sqrt(x * x + y * y),
    np.trunc: lambda x: x.astype(np.int32).astype(x.dtype),
    np.remainder: lambda x, y: x - y * (x // y if x.dtype.kind == "i" else np.floor(x / y)),
    np.clip: lambda x, low, high: np.minimum(np.maximum(x, low), high),
}
primitive(np.astype)(lambda dtype, x, _: _cast(x, dtype))


@primitive(np.where)
def _where(dtype: np.dtype, condition: Any, *choices: Any) -> Tensor:
    chosen = Tensor("Where", condition, *(_cast(x, _movable(dtype)) for x in choices))
    return _cast(chosen, dtype)


# Along an axis.


def _reduced(
    kind: str, result: np.dtype, x: Tensor, axis: int | None = None, keepdims: bool = False
) -> Tensor:
    axes = list(range(x.ndim)) if axis is None else [axis]
    inputs, named = ([axes], {}) if kind == "ReduceSum" else ([], {"axes": axes})
    x = _cast(x, _movable(result))
    return _cast(Tensor(kind, x, *inputs, keepdims=int(keepdims), **named), result)


_REDUCTIONS = {np.sum: "ReduceSum", np.mean: "ReduceMean", np.max: "ReduceMax"}
_REDUCTIONS |= {np.any: "ReduceMax", np.all: "ReduceMin"}
for _function, _kind in _REDUCTIONS.items():
    primitive(_function)(functools.partial(_reduced, _kind))

composite(np.vecdot)(lambda x, y: (x * y).sum(axis=-1))
composite(np.diff)(lambda x: x[..., 1:] - x[..., :-1])


@composite(np.var)
def _var(x: Any, axis: int, dtype: Any) -> Tensor:
    deviations = x - x.mean(axis=axis, keepdims=True)
    return (deviations * deviations).mean(axis=axis).astype(dtype)


@primitive(np.cumsum)
def _cumsum(result: np.dtype, vector: Tensor, dtype: Any = None) -> Tensor:
    return Tensor("CumSum", _cast(vector, result), 0)


@primitive(np.argmax)
def _argmax(dtype: np.dtype, x: Tensor, axis: int = 0) -> Tensor:
    return Tensor("ArgMax", _cast(x, np.float32), axis=axis, keepdims=0)


primitive(np.sort)(lambda _, vector: Tensor("TopK", vector, Tensor("Shape", vector), largest=0))


@composite(np.median)
def _median(vector: Any) -> Tensor:
    count, ordered = np.size(vector, 0), np.sort(vector)
    return (ordered[(count - 1) // 2] + ordered[count // 2]) / 2


@composite(np.interp)
def _interp(x: Any, knots: Any, values: Any) -> Tensor:
    low, last = (x * 0).astype(int), np.size(knots, 0) - 1
    for bit in reversed(range(_SEARCH_BITS)):  # A binary search for the knot below each point.
        trial = np.minimum(low + 2**bit, last)
        low = np.where(knots[trial] <= x, trial, low)
    high = np.minimum(low + 1, last)
    share = np.clip((x - knots[low]) / np.maximum(knots[high] - knots[low], 1e-9), 0, 1)
    return values[low] + share * (values[high] - values[low])


# Moving values about.

primitive(np.size)(lambda _, x, axis: Tensor("Gather", Tensor("Shape", x), axis))
primitive(np.transpose)(lambda _, x: Tensor("Transpose", x) if x.ndim > 1 else x)
primitive(np.reshape)(lambda _, x, shape: Tensor("Reshape", x, _vector(shape)))
primitive(np.broadcast_to)(lambda _, x, shape: Tensor("Expand", x, _vector(shape)))
primitive(np.expand_dims)(lambda _, x, axis: Tensor("Unsqueeze", x, [axis]))
composite(np.append)(lambda *parts: np.concatenate([constant(x).reshape(-1) for x in parts]))
composite(np.stack)(lambda xs, axis: np.concatenate([np.expand_dims(x, axis) for x in xs], axis))


@primitive(np.arange)
def _arange(result: np.dtype, count: Any, dtype: Any = None) -> Tensor:
    return _cast(Tensor("Range", 0, _cast(count, np.int64), 1), result)


@primitive(np.concatenate)
def _concatenate(dtype: np.dtype, parts: Sequence[Any], axis: int = 0) -> Tensor:
    return Tensor("Concat", *(_cast(part, dtype) for part in parts), axis=axis)


@composite(np.split)
def _split(x: Any, count: int, axis: int) -> list[Tensor]:
    size, before = x.shape[axis] // count, (slice(None),) * (axis % x.ndim)
    return [x[*before, at * size : (at + 1) * size] for at in range(count)]


@composite(np.repeat)
def _repeat(x: Any, count: int, axis: int) -> Tensor:
    return x[*(slice(None),) * (axis % x.ndim), _XP.arange(np.size(x, axis) * count) // count]


@primitive(np.ndarray.__getitem__)
def _index(dtype: np.dtype, x: Tensor, index: Any) -> Tensor:
    """At most one of the indices is an array."""
    parts = list(index) if isinstance(index, tuple) else [index]
    for at in (at for at, part in enumerate(parts) if part is ...):
        parts[at : at + 1] = [slice(None)] * (x.ndim + 1 - sum(p is not None for p in parts))
    axis = sum(part is not None for part in parts)
    for part in reversed(parts):  # From the last, so that the axes before it keep their numbers.
        axis -= part is not None
        if part is None:
            x = Tensor("Unsqueeze", x, [axis])
        elif not isinstance(part, slice):
            x = Tensor("Compress" if constant(part).dtype == bool else "Gather", x, part, axis=axis)
        elif any(bound is not None for bound in (part.start, part.stop, part.step)):
            step = part.step or 1
            start = -_FAR * step if part.start is None else part.start
            stop = _FAR * step if part.stop is None else part.stop
            x = Tensor("Slice", x, _vector([start]), _vector([stop]), [axis], [step])
    return x


@primitive(np.pad)
def _pad(dtype: np.dtype, x: Any, widths: Sequence[Sequence[Any]], mode: str = "constant") -> Any:
    before, after = zip(*widths, strict=True)
    if mode == "constant":
        return _cast(Tensor("Pad", _cast(x, _movable(dtype)), _vector(before + after)), dtype)
    assert mode == "symmetric" and not any(before[1:] + after[1:])
    return np.concatenate([x[: before[0]][::-1], x, x[-after[0] :][::-1]])


@primitive(mix_nearby)
def _mix_nearby(dtype: np.dtype, x: Any, taps: Any) -> Tensor:
    (size, width), kernel = taps.shape, example_of(taps, 0).T[:, None]
    mixed = Tensor("Conv", x.T[None], kernel, group=width, pads=[size // 2] * 2)
    return Tensor("Transpose", Tensor("Squeeze", mixed, [0]))


mix_nearby.register(Tensor, _mix_nearby)
