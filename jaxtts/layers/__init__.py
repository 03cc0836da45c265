"""Building blocks that take a mask, so that padding changes no result and no statistic."""

from jaxtts.layers.conv import Conv
from jaxtts.layers.lstm import LSTM, BiLSTM
from jaxtts.layers.mode import Mode, length_mask
from jaxtts.layers.norm import BatchNorm

__all__ = ["LSTM", "BatchNorm", "BiLSTM", "Conv", "Mode", "length_mask"]
