"""The graph encoders in PyTorch. Tensors are [bodies, channels, frames, joints].

A body is one person's sequence in one clip.

Adjacency values do not affect the step time, so they are random. With `matmul`, graph aggregation
is a matmul on channels-last tensors; without it, it is the einsum of the authors' code.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def create_adjacency(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.rand(shape) / shape[-1])


def aggregate_joints(x: Tensor, adjacency: Tensor, matmul: bool) -> Tensor:
    """Applies each of the K adjacency matrices [..., joints, K, joints]; concatenates channels."""
    bodies, _, frames, joints = x.shape
    if matmul:
        aggregated = adjacency.flatten(-3, -2).unsqueeze(-3) @ x.permute(0, 2, 3, 1)
        return aggregated.view(bodies, frames, joints, -1).permute(0, 3, 1, 2)
    batch_subscript = "n" if adjacency.dim() == 4 else ""
    return torch.einsum(f"{batch_subscript}wkv,nctv->nkctw", adjacency, x).flatten(1, 2)


def create_temporal_conv(
    in_channels: int, out_channels: int, kernel_size: int, stride: int = 1, dilation: int = 1
) -> nn.Conv2d:
    padding = (kernel_size // 2 * dilation, 0)
    return nn.Conv2d(
        in_channels, out_channels, (kernel_size, 1), (stride, 1), padding, (dilation, 1)
    )


def add_batch_norm(layer: nn.Conv2d, relu: bool = False) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), *[nn.ReLU(True)] * relu)


def create_shortcut(in_channels: int, out_channels: int, stride: int = 1) -> nn.Module:
    is_identity = in_channels == out_channels and stride == 1
    return (
        nn.Identity()
        if is_identity
        else add_batch_norm(create_temporal_conv(in_channels, out_channels, 1, stride))
    )


class TemporalBranches(nn.Module):
    """Parallel temporal branches: dilated convolutions, a max-pool and a 1x1 convolution."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        stride: int,
        kernel_size: int,
        dilation_count: int,
        use_batch_norm: bool,
    ) -> None:
        super().__init__()
        width = out_channels // (dilation_count + 2)
        widths = [out_channels - (dilation_count + 1) * width] + [width] * (dilation_count + 1)
        temporal_layers: list[nn.Module] = [
            create_temporal_conv(widths[i], widths[i], kernel_size, stride, i + 1)
            for i in range(dilation_count)
        ]
        temporal_layers.append(nn.MaxPool2d((3, 1), (stride, 1), (1, 0)))
        branches = [
            nn.Sequential(
                add_batch_norm(create_temporal_conv(in_channels, branch_width, 1), relu=True), layer
            )
            for branch_width, layer in zip(widths, temporal_layers, strict=False)
        ]
        branches.append(nn.Sequential(create_temporal_conv(in_channels, width, 1, stride)))
        if use_batch_norm:
            for branch_width, branch in zip(widths, branches, strict=True):
                branch.append(nn.BatchNorm2d(branch_width))
        self.branches = nn.ModuleList(branches)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([branch(x) for branch in self.branches], 1)


class GraphConvolution(nn.Module):
    def __init__(
        self, joints: int, in_channels: int, out_channels: int, subset_count: int, matmul: bool
    ) -> None:
        super().__init__()
        self.matmul = matmul
        self.adjacency = create_adjacency(joints, subset_count, joints)
        self.projection = add_batch_norm(
            create_temporal_conv(subset_count * in_channels, out_channels, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.projection(aggregate_joints(x, self.adjacency, self.matmul))


class AdaptiveGraphConvolution(GraphConvolution):
    def __init__(self, joints: int, in_channels: int, out_channels: int, matmul: bool) -> None:
        super().__init__(joints, in_channels, out_channels, 3, matmul)
        self.embed = create_temporal_conv(in_channels, 6 * (out_channels // 4), 1)

    def forward(self, x: Tensor) -> Tensor:
        queries, keys = self.embed(x).reshape(len(x), 2, 3, -1, x.shape[3]).unbind(1)
        attention = (keys.transpose(2, 3) @ queries / queries.shape[2]).softmax(3).transpose(1, 2)
        return self.projection(aggregate_joints(x, self.adjacency + attention, self.matmul))


class ChannelwiseGraphConvolution(nn.Module):
    """CTR-GCN's channel-wise topology refinement."""

    def __init__(self, joints: int, in_channels: int, out_channels: int) -> None:
        super().__init__()
        reduced_channels = max(8, in_channels // 8)
        self.adjacency = create_adjacency(3, joints, joints)
        self.gain = nn.Parameter(torch.zeros(1))
        self.embeddings = nn.ModuleList(
            create_temporal_conv(in_channels, 2 * reduced_channels, 1) for _ in range(3)
        )
        self.values = nn.ModuleList(
            create_temporal_conv(in_channels, out_channels, 1) for _ in range(3)
        )
        self.expansions = nn.ModuleList(
            create_temporal_conv(reduced_channels, out_channels, 1) for _ in range(3)
        )
        self.norm = nn.BatchNorm2d(out_channels)

    def forward(self, x: Tensor) -> Tensor:
        mean_pose = x.mean(2, keepdim=True)
        results = []
        for k in range(3):
            queries, keys = self.embeddings[k](mean_pose).chunk(2, 1)
            topology = (
                self.expansions[k]((queries.transpose(2, 3) - keys).tanh()) * self.gain
                + self.adjacency[k]
            )
            results.append(torch.einsum("ncuv,nctv->nctu", topology, self.values[k](x)))
        return self.norm(results[0] + results[1] + results[2])


class Block(nn.Module):
    def __init__(
        self, name: str, joints: int, in_channels: int, out_channels: int, stride: int, matmul: bool
    ) -> None:
        super().__init__()
        is_first_block = in_channels == 3
        self.spatial_shortcut = (
            None if name == "st_gcn" else create_shortcut(in_channels, out_channels)
        )
        self.shortcut = (
            None if is_first_block else create_shortcut(in_channels, out_channels, stride)
        )
        self.spatial: nn.Module
        self.temporal: nn.Module
        if name == "ctr_gcn":
            self.spatial = ChannelwiseGraphConvolution(joints, in_channels, out_channels)
            self.temporal = TemporalBranches(
                out_channels, out_channels, stride, 5, 2, use_batch_norm=True
            )
        elif name == "agcn":
            self.spatial = AdaptiveGraphConvolution(joints, in_channels, out_channels, matmul)
            self.temporal = add_batch_norm(
                create_temporal_conv(out_channels, out_channels, 9, stride)
            )
        elif name == "st_gcn":
            self.spatial = GraphConvolution(joints, in_channels, out_channels, 3, matmul)
            self.temporal = nn.Sequential(
                add_batch_norm(create_temporal_conv(out_channels, out_channels, 9, stride)),
                nn.Dropout(0 if is_first_block else 0.5, True),
            )
        else:
            self.spatial = GraphConvolution(joints, in_channels, out_channels, 3, matmul)
            self.temporal = nn.Sequential(
                TemporalBranches(out_channels, out_channels, stride, 3, 4, use_batch_norm=False),
                nn.BatchNorm2d(out_channels),
                nn.ReLU(True),
                add_batch_norm(create_temporal_conv(out_channels, out_channels, 1)),
            )

    def forward(self, x: Tensor) -> Tensor:
        y = self.spatial(x)
        y = self.temporal(
            (y if self.spatial_shortcut is None else y.add_(self.spatial_shortcut(x))).relu_()
        )
        return (y if self.shortcut is None else y.add_(self.shortcut(x))).relu_()


class MultiScaleTemporal(nn.Module):
    def __init__(self, in_channels: int, out_channels: int, stride: int = 1) -> None:
        super().__init__()
        self.branches = TemporalBranches(
            in_channels, out_channels, stride, 3, 4, use_batch_norm=True
        )
        self.shortcut = create_shortcut(in_channels, out_channels, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.branches(x).add_(self.shortcut(x))


class WindowGraphConvolution(nn.Module):
    """MS-G3D's graph convolution over the joints of a sliding window of frames."""

    def __init__(
        self,
        joints: int,
        in_channels: int,
        out_channels: int,
        window_size: int,
        stride: int,
        matmul: bool,
    ) -> None:
        super().__init__()
        self.window_size, self.stride, self.matmul = window_size, stride, matmul
        hidden_channels = out_channels if in_channels == 3 else in_channels
        self.graph = GraphConvolution(window_size * joints, in_channels, hidden_channels, 6, matmul)
        self.collapse = add_batch_norm(
            nn.Conv2d(hidden_channels, out_channels, (window_size, 1), (window_size, 1))
        )

    def forward(self, x: Tensor) -> Tensor:
        joints = x.shape[3]
        windows = F.pad(x, (0, 0, self.window_size // 2, self.window_size // 2)).unfold(
            2, self.window_size, self.stride
        )
        if self.matmul:
            nodes = windows.permute(0, 2, 4, 3, 1).flatten(2, 3).contiguous().permute(0, 3, 1, 2)
        else:
            nodes = windows.transpose(3, 4).flatten(3)
        y = self.graph(nodes).relu_()
        return self.collapse(y.reshape(*y.shape[:2], -1, joints))


class MsG3dStage(nn.Module):
    def __init__(
        self, joints: int, in_channels: int, out_channels: int, stride: int, matmul: bool
    ) -> None:
        super().__init__()
        hidden_channels = out_channels if in_channels == 3 else in_channels
        self.factorized = nn.Sequential(
            GraphConvolution(joints, in_channels, hidden_channels, 13, matmul),
            nn.ReLU(True),
            MultiScaleTemporal(hidden_channels, out_channels, stride),
            nn.ReLU(True),
            MultiScaleTemporal(out_channels, out_channels),
        )
        self.short_window = WindowGraphConvolution(
            joints, in_channels, out_channels, 3, stride, matmul
        )
        self.long_window = WindowGraphConvolution(
            joints, in_channels, out_channels, 5, stride, matmul
        )
        self.temporal = MultiScaleTemporal(out_channels, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        y = self.factorized(x).add_(self.short_window(x)).add_(self.long_window(x))
        return self.temporal(y.relu_()).relu_()


def build_ten_blocks(
    width: int, create_block: Callable[[int, int, int], nn.Module]
) -> list[nn.Module]:
    """Returns ST-GCN's ten blocks, each from `create_block(in_channels, out_channels, stride)`."""
    widths = [3] + [width] * 4 + [2 * width] * 3 + [4 * width] * 3
    return [create_block(widths[i], widths[i + 1], 2 if i in (4, 7) else 1) for i in range(10)]


def build_graph_layers(name: str, joints: int, width: int, matmul: bool) -> list[nn.Module]:
    if name == "ms_g3d":
        stage_configs = [(3, width, 1), (width, 2 * width, 2), (2 * width, 4 * width, 2)]
        return [MsG3dStage(joints, *config, matmul) for config in stage_configs]
    return build_ten_blocks(
        width,
        lambda in_channels, out_channels, stride: Block(
            name, joints, in_channels, out_channels, stride, matmul
        ),
    )
