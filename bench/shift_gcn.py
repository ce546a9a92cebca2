"""Shift-GCN in PyTorch. Tensors are [bodies, channels, frames, joints], in either memory format.

A body is one person's sequence in one clip.
"""

from typing import Any

import torch
from graph_encoders import create_shortcut
from torch import Tensor, nn
from torch.nn import functional as F


class SignGradient(torch.autograd.Function):
    """Identity whose backward keeps only the gradient's sign, as in the authors' code."""

    @staticmethod
    def forward(ctx: object, offsets: Tensor) -> Tensor:
        return offsets.clone()

    @staticmethod
    def backward(ctx: object, *gradients: Tensor) -> Tensor:
        return torch.where(gradients[0] == 0, 1e-4, 0.01 * gradients[0].sign())


class TemporalShift(nn.Module):
    """Fractional shift as a depthwise convolution. `max_offset` must bound the learned offsets."""

    def __init__(self, channels: int, stride: int, use_slices: bool, max_offset: int = 2) -> None:
        super().__init__()
        self.stride, self.use_slices, self.max_offset = stride, use_slices, max_offset
        self.ypos = nn.Parameter(torch.empty(channels).uniform_(-1, 1))

    def forward(self, x: Tensor) -> Tensor:
        position = SignGradient.apply(self.ypos) + (0.5 if self.stride == 2 else 0.0)
        distance = (
            torch.arange(-self.max_offset, self.max_offset + 1, device=x.device) - position[:, None]
        )
        kernel = (1 - distance.abs()).clamp_min(0)[:, None, :, None]
        if not self.use_slices:
            return F.conv2d(
                x, kernel, None, (self.stride, 1), (self.max_offset, 0), groups=x.shape[1]
            )
        padded, frames = F.pad(x, (0, 0, self.max_offset, self.max_offset)), x.shape[2]
        first, *others = (
            padded[:, :, start : start + frames : self.stride] * weight
            for start, weight in enumerate(kernel.to(x.dtype).unbind(2))
        )
        return sum(others, first)


class Permutation(torch.autograd.Function):
    """Permutes each row. Backward is a gather, where autograd would use an atomic scatter-add."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Tensor, inverse: Tensor) -> Tensor:
        ctx.save_for_backward(inverse)
        return rows.gather(1, index.expand_as(rows))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return gradients[0].gather(1, ctx.saved_tensors[0].expand_as(gradients[0])), None, None


class JointShift(nn.Module):
    """Shifts channel c by c joints, cyclically. Each row is a flattened [joints, channels]."""

    index: Tensor
    inverse: Tensor

    def __init__(
        self, joints: int, channels: int, direction: int, optimization_flags: list[str]
    ) -> None:
        super().__init__()
        self.optimization_flags = optimization_flags
        channel = torch.arange(channels)
        joint = (torch.arange(joints)[:, None] + direction * channel) % joints
        self.register_buffer("index", (joint * channels + channel).flatten())
        self.register_buffer("inverse", self.index.argsort())

    def forward(self, rows: Tensor) -> Tensor:
        if "inverse" in self.optimization_flags:
            return Permutation.apply(rows, self.index, self.inverse)
        if "products" in self.optimization_flags:
            return rows.gather(1, self.index.expand_as(rows))
        return rows.index_select(1, self.index)


class Block(nn.Module):
    def __init__(
        self,
        joints: int,
        in_channels: int,
        out_channels: int,
        stride: int,
        optimization_flags: list[str],
    ) -> None:
        super().__init__()
        self.shift_in = JointShift(joints, in_channels, +1, optimization_flags)
        self.shift_out = JointShift(joints, out_channels, -1, optimization_flags)
        self.mask = nn.Parameter(torch.zeros(joints * in_channels))
        self.linear = nn.Linear(in_channels, out_channels)
        self.norm = nn.BatchNorm1d(joints * out_channels)
        self.spatial_shortcut = create_shortcut(in_channels, out_channels)
        self.temporal = nn.Sequential(
            nn.BatchNorm2d(out_channels),
            TemporalShift(out_channels, 1, "slices" in optimization_flags),
            nn.Conv2d(out_channels, out_channels, 1),
            nn.ReLU(inplace=True),
            TemporalShift(out_channels, stride, "slices" in optimization_flags),
            nn.BatchNorm2d(out_channels),
        )
        self.shortcut = (
            None if in_channels == 3 else create_shortcut(in_channels, out_channels, stride)
        )

    def forward(self, x: Tensor) -> Tensor:
        bodies, channels, frames, joints = x.shape
        rows = x.permute(0, 2, 3, 1).reshape(bodies * frames, -1)
        rows = self.shift_in(rows) * (1 + self.mask.tanh()).to(rows.dtype)
        rows = self.linear(rows.view(-1, channels)).view(bodies * frames, -1)
        rows = self.norm(self.shift_out(rows))
        y = rows.view(bodies, frames, joints, -1).permute(0, 3, 1, 2)
        y = self.temporal((self.spatial_shortcut(x) + y).relu_())
        return (y if self.shortcut is None else y + self.shortcut(x)).relu_()
