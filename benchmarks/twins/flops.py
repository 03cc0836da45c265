"""Counts the arithmetic of the matrix products and convolutions that torch runs.

Torch's own counter passes over the CPU's fused LSTM and attention, and XLA's counts the body of a
scan once. A count on the twin is what the step needs, however ours is arranged.
"""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode


def _convolution(x: Tensor, kernel: Tensor, y: Tensor, is_transposed: bool) -> int:
    return (x if is_transposed else y).numel() * kernel[0].numel()


def _lstm(x: Tensor, input_kernel: Tensor, hidden_kernel: Tensor) -> int:
    return x[..., 0].numel() * (input_kernel.numel() + hidden_kernel.numel())


def _causal_attention(queries: Tensor) -> int:
    return queries.numel() * (queries.shape[2] + 1)


# Multiplications, from an operator's arguments and its result.
_PRODUCTS: dict[str, Callable[[Sequence[Any], Any], int]] = {
    "mm": lambda a, y: y.numel() * a[0].shape[-1],
    "bmm": lambda a, y: y.numel() * a[0].shape[-1],
    "addmm": lambda a, y: y.numel() * a[1].shape[-1],
    "convolution": lambda a, y: _convolution(a[0], a[1], y, a[6]),
    "convolution_backward": lambda a, y: _convolution(a[1], a[2], a[0], a[7]) * sum(a[10][:2]),
    "mkldnn_rnn_layer": lambda a, y: _lstm(*a[:3]),
    "mkldnn_rnn_layer_backward": lambda a, y: 2 * _lstm(*a[:3]),
    "_scaled_dot_product_flash_attention_for_cpu": lambda a, y: _causal_attention(a[0]),
    "_scaled_dot_product_flash_attention_for_cpu_backward": lambda a, y: (
        2 * _causal_attention(a[1])
    ),
}


class FlopCounter(TorchDispatchMode):
    flops = 0

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = operator(*args, **(kwargs or {}))
        if products := _PRODUCTS.get(operator.overloadpacket.__name__):
            self.flops += 2 * products(args, result)
        return result
