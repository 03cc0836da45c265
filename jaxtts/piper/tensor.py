"""An array that records what NumPy is asked to do with it, as nodes of an ONNX graph.

The code that speaks runs once on these in place of NumPy's arrays. So there is no second copy of a
model, which could drift from the first. That code must not branch on a value, or write into an
array, and it takes a length that varies from `shape` and not from `len`.

A tensor also has its value for two example sentences. NumPy works these out, which gives each
result's type. An axis whose size differs between the two is one that varies.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx

OPERATIONS: dict[Any, Callable[..., Any]] = {}  # By NumPy's function. See `operations.py`.

_numbers = itertools.count()


class Tensor(np.lib.mixins.NDArrayOperatorsMixin):
    """The output of the ONNX operator `kind`. The operators of Python become NumPy's calls."""

    def __init__(self, kind: str, *inputs: Any, **attributes: Any) -> None:
        self.kind, self.attributes = kind, attributes
        self.inputs = [constant(x) for x in inputs]
        self.examples: Sequence[np.ndarray] = ()
        self.number = next(_numbers)  # Its inputs have lower ones.

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)  # `x += y` then only gives x a new meaning.
        return OPERATIONS[ufunc](*inputs, **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return OPERATIONS[function](*arguments, **options)

    def __array_namespace__(self) -> "Namespace":
        return Namespace()

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """`x.sum()` is `np.sum(x)`, and so on."""
        if name.startswith("_") or getattr(np, name, None) not in OPERATIONS:
            raise AttributeError(name)
        return functools.partial(OPERATIONS[getattr(np, name)], self)

    def __getitem__(self, index: Any) -> "Tensor":
        return OPERATIONS[np.ndarray.__getitem__](self, index)

    def __bool__(self) -> bool:
        raise TypeError("A graph cannot branch on a value. Use np.where.")

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[row] for row in range(len(self)))

    @property
    def dtype(self) -> np.dtype:
        return self.examples[0].dtype

    @property
    def ndim(self) -> int:
        return self.examples[0].ndim

    @functools.cached_property
    def shape(self) -> tuple[Any, ...]:
        """A size that varies is itself a tensor."""
        sizes = enumerate(zip(*(example.shape for example in self.examples), strict=True))
        return tuple(one if one == other else np.size(self, axis) for axis, (one, other) in sizes)

    @property
    def T(self) -> "Tensor":
        return OPERATIONS[np.transpose](self)

    def reshape(self, *shape: Any) -> "Tensor":
        return OPERATIONS[np.reshape](self, shape[0] if isinstance(shape[0], tuple) else shape)


class Namespace:
    """In place of `np`, for functions such as `arange`, which get no array to dispatch on."""

    def __init__(self, module: Any = np) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._module, name)
        return Namespace(found) if found is np.fft else OPERATIONS[found]


def constant(value: Any, dtype: Any = None) -> Any:
    """A tensor stays as it is."""
    if isinstance(value, Tensor):
        return value
    tensor = Tensor("Constant")
    tensor.examples = [np.asarray(value, dtype)] * 2
    return tensor


def graph_input(name: str, *examples: np.ndarray) -> Any:
    tensor = Tensor("Input", name=name)
    tensor.examples = examples
    return tensor


def example_of(value: Any, number: int) -> Any:
    """The same arguments, with an example in place of each tensor."""
    if isinstance(value, Tensor):
        return value.examples[number]
    if isinstance(value, slice):
        return slice(*example_of((value.start, value.stop, value.step), number))
    if isinstance(value, dict):
        return {key: example_of(item, number) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(example_of(item, number) for item in value)
    return value


def to_graph(inputs: Sequence[Tensor], outputs: dict[str, Tensor]) -> onnx.GraphProto:
    """It holds only what the outputs need, and each constant once."""
    needed, waiting = dict[int, Tensor](), list(outputs.values())
    while waiting:
        if (tensor := waiting.pop()).number not in needed:
            needed[tensor.number] = tensor
            waiting += tensor.inputs
    names = {tensor.number: tensor.attributes["name"] for tensor in inputs}
    names |= {tensor.number: name for name, tensor in outputs.items()}
    nodes, constants = [], dict[Any, onnx.TensorProto]()
    for number, tensor in sorted(needed.items()):
        name = names.setdefault(number, f"{tensor.kind}_{len(names)}")
        if tensor.kind == "Constant":
            value = tensor.examples[0]
            key = value.dtype, value.shape, value.tobytes()
            names[number] = constants.setdefault(
                key, onnx.numpy_helper.from_array(value, name)
            ).name
        elif tensor.kind != "Input":
            sources = [names[source.number] for source in tensor.inputs]
            results = [name, f"{name}_places"] if tensor.kind == "TopK" else [name]
            nodes.append(onnx.helper.make_node(tensor.kind, sources, results, **tensor.attributes))

    def declared(tensor: Tensor) -> onnx.ValueInfoProto:
        name, kind = names[tensor.number], onnx.helper.np_dtype_to_tensor_dtype(tensor.dtype)
        sizes = [size if isinstance(size, int) else f"{name}_length" for size in tensor.shape]
        return onnx.helper.make_tensor_value_info(name, kind, sizes)

    taken, given = (list(map(declared, side)) for side in (inputs, outputs.values()))
    return onnx.helper.make_graph(nodes, "jaxtts", taken, given, list(constants.values()))
